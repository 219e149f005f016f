#include "api/read_scene.h"

#include "api/read_camera.h"
#include "api/read_object.h"
#include "api/read_pose.h"

#define SETTING_KEYS "background lights cameras"
#define BRIGHTEST 1e6

enum { SCENE_FORMAT = 1 };
enum light_type { LIGHT_SUN, LIGHT_AMBIENT };

static bool read_sun_direction(const cJSON *json, struct vec3 *direction, struct error *err)
{
    bool shadows = false;
    if (!read_vector(json, "direction", direction, err) ||
        !json_bool(json, "shadows", &shadows, err)) {
        return false;
    }
    if (shadows) {
        return json_invalid(err, "this server draws no shadows; 'shadows' must be false");
    }
    *direction = vec3_unit(*direction);
    return vec3_length(*direction) > 0.5 || json_invalid(err, "'direction' must not be zero");
}

static bool read_light(const cJSON *json, struct environment *environment, struct error *err)
{
    int type = LIGHT_SUN;
    if (!json_choice(json, "type", "sun ambient", &type, err) ||
        !json_keys(json,
                   type == LIGHT_SUN ? "type intensity color direction shadows"
                                     : "type intensity color",
                   err) ||
        !json_require(json, "type", err)) {
        return false;
    }
    struct sun sun = world_default_sun;
    double intensity = type == LIGHT_SUN ? sun.irradiance[0] : world_default_ambient;
    float color[3] = {1, 1, 1};
    if (!json_number(json, "intensity", 0, BRIGHTEST, &intensity, err) ||
        !read_color(json, "color", color, err) || !read_sun_direction(json, &sun.direction, err)) {
        return false;
    }
    for (int i = 0; i < 3; i++) {
        sun.irradiance[i] = (float)(color[i] * intensity);
        environment->ambient[i] += type == LIGHT_AMBIENT ? sun.irradiance[i] : 0;
    }
    if (type == LIGHT_SUN) {
        environment->suns[environment->sun_count++] = sun;
    }
    return true;
}

static bool read_setting_values(const cJSON *json, struct scene *scene, struct error *err)
{
    const cJSON *lights = NULL, *cameras = NULL, *item;
    if (!read_color(json, "background", scene->environment.background, err) ||
        !json_list(json, "lights", LIMIT_LIGHTS, &lights, err) ||
        !json_map(json, "cameras", LIMIT_CAMERAS, &cameras, err)) {
        return false;
    }
    scene->has_background = json_get(json, "background");
    scene->has_lights = lights;
    scene->has_cameras = cameras;
    int index = 0;
    cJSON_ArrayForEach (item, lights) {
        if (!read_light(item, &scene->environment, err)) {
            error_prefix(err, "lights[%d]", index);
            return false;
        }
        index++;
    }
    cJSON_ArrayForEach (item, cameras) {
        struct camera_spec spec = {.name = item->string};
        if (!read_camera(item, &spec.camera, err)) {
            error_prefix(err, "camera '%s'", spec.name);
            return false;
        }
        ARRAY_PUSH(scene->cameras, spec);
    }
    return true;
}

bool read_settings(const cJSON *json, struct scene *scene, struct error *err)
{
    return json_keys(json, SETTING_KEYS, err) && read_setting_values(json, scene, err);
}

static int compare_names(const void *left, const void *right)
{
    const struct object_spec *a = *(const struct object_spec *const *)left;
    const struct object_spec *b = *(const struct object_spec *const *)right;
    int order = strcmp(a->name, b->name);
    return order != 0 ? order : ORDER_OF(a, b);
}

static bool check_names(const struct scene *scene, struct error *err)
{
    ARRAY(const struct object_spec *) sorted = {0};
    ARRAY_EACH (scene->objects, spec) {
        ARRAY_PUSH(sorted, spec);
    }
    ARRAY_SORT(sorted, compare_names);
    bool ok = true;
    for (size_t i = 1; ok && i < sorted.count; i++) {
        const struct object_spec *first = sorted.items[i - 1], *second = sorted.items[i];
        ok = strcmp(first->name, second->name) != 0 ||
             error_fail(err, ERROR_NAME_TAKEN,
                        "objects[%td]: the name '%s' is taken by objects[%td]",
                        second - scene->objects.items, second->name, first - scene->objects.items);
    }
    free(sorted.items);
    return ok;
}

bool read_scene(const cJSON *json, struct scene *scene, struct error *err)
{
    // First, since a later format may have keys that this one does not know.
    int format = SCENE_FORMAT;
    if (!json_int(json, "format", 0, INT32_MAX, &format, err)) {
        return false;
    }
    if (format != SCENE_FORMAT) {
        return error_fail(err, ERROR_UNSUPPORTED_VERSION,
                          "the scene's 'format' is %d; this server reads format %d", format,
                          SCENE_FORMAT);
    }
    const cJSON *objects = NULL, *item;
    if (!json_keys(json, "format objects " SETTING_KEYS, err) ||
        !read_setting_values(json, scene, err) ||
        !json_list(json, "objects", LIMIT_OBJECTS, &objects, err)) {
        return false;
    }
    cJSON_ArrayForEach (item, objects) {
        struct object_spec spec;
        if (!read_object(item, &spec, err)) {
            error_prefix(err, "objects[%zu]", scene->objects.count);
            return false;
        }
        ARRAY_PUSH(scene->objects, spec);
    }
    return check_names(scene, err);
}

void scene_finish(struct scene *scene)
{
    free(scene->objects.items);
    free(scene->cameras.items);
}
