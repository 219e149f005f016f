#include "daemon/schema/read_lights.h"

#include "daemon/schema/read_look.h"
#include "daemon/schema/read_pose.h"

#define BRIGHTEST 1e9
#define COMMON_KEYS "type intensity color "
#define LAMP_KEYS COMMON_KEYS "shadows softness dynamic "

enum { TYPE_AMBIENT = LIGHT_SPOT + 1, TYPE_ENVIRONMENT, TYPE_SKY };
#define TYPE_NAMES "sun point spot ambient environment sky"

static const struct {
    const char *keys, *required;
    double intensity;
} types[] = {
    [LIGHT_SUN] = {LAMP_KEYS "direction", "type", WORLD_SUN_INTENSITY},
    [LIGHT_POINT] = {LAMP_KEYS "position", "position", 10},
    [LIGHT_SPOT] = {LAMP_KEYS "position direction angle_deg inner_angle_deg", "position", 10},
    [TYPE_AMBIENT] = {COMMON_KEYS, "", WORLD_AMBIENT_INTENSITY},
    [TYPE_ENVIRONMENT] = {COMMON_KEYS "image rotation_deg background", "image", 1},
    [TYPE_SKY] = {COMMON_KEYS "haze ground background", "", 1},
};

static bool read_cone(const cJSON *json, struct light *light, struct error *err)
{
    double outer = 45;
    if (!json_number(json, "angle_deg", 0.1, 80, &outer, err)) {
        return false;
    }
    double inner = 0.8 * outer;
    bool ok = json_number(json, "inner_angle_deg", 0, outer, &inner, err);
    light->outer_angle = outer * M_PI / 180;
    light->inner_angle = inner * M_PI / 180;
    return ok;
}

static bool read_lamp(const cJSON *json, struct light *light, struct error *err)
{
    light->direction =
        light->type == LIGHT_SUN ? world_default_sun.direction : (struct vec3){0, 0, -1};
    light->softness = 1;
    bool shadows = false;
    if (!read_vector(json, "position", &light->position, err) ||
        !read_vector(json, "direction", &light->direction, err) || !read_cone(json, light, err) ||
        !json_bool(json, "shadows", &shadows, err) ||
        !json_number(json, "softness", 1, 16, &light->softness, err) ||
        !json_bool(json, "dynamic", &light->dynamic, err)) {
        return false;
    }
    light->asks_shadows = shadows;
    light->refuses_shadows = !shadows && json_get(json, "shadows");
    light->direction = vec3_unit(light->direction);
    return vec3_length(light->direction) > 0.5 || json_invalid(err, "'direction' must not be zero");
}

static bool read_environment(const cJSON *json, int type, struct scene *scene, struct error *err)
{
    struct environment *environment = &scene->lighting.environment;
    if (environment->kind != ENVIRONMENT_NONE) {
        return json_invalid(err, "a world has at most one environment or sky");
    }
    *environment =
        (struct environment){.kind = type == TYPE_SKY ? ENVIRONMENT_SKY : ENVIRONMENT_IMAGE,
                             .shown = true,
                             .haze = 0.3,
                             .ground = {0.2f, 0.18f, 0.15f}};
    bool ok = read_asset(json, "image", &scene->environment_image, err) &&
              json_number(json, "rotation_deg", -1e9, 1e9, &environment->rotation, err) &&
              json_bool(json, "background", &environment->shown, err) &&
              json_number(json, "haze", 0, 1, &environment->haze, err) &&
              read_color(json, "ground", environment->ground, err);
    environment->rotation *= M_PI / 180;
    return ok;
}

static bool read_light(const cJSON *json, struct scene *scene, struct error *err)
{
    struct lighting *lighting = &scene->lighting;
    int type = LIGHT_SUN;
    if (!json_choice(json, "type", TYPE_NAMES, &type, err) ||
        !json_keys(json, types[type].keys, err) || !json_require(json, types[type].required, err)) {
        return false;
    }
    double intensity = types[type].intensity;
    float color[3] = {1, 1, 1}, *total = lighting->ambient;
    bool ok = json_number(json, "intensity", 0, BRIGHTEST, &intensity, err) &&
              read_color(json, "color", color, err);
    if (type > TYPE_AMBIENT) {
        ok = ok && read_environment(json, type, scene, err);
        total = lighting->environment.tint;
    } else if (type < TYPE_AMBIENT) {
        struct light *light = &lighting->lights[lighting->count++];
        light->type = type;
        ok = ok && read_lamp(json, light, err);
        total = light->intensity;
    }
    for (int i = 0; i < 3; i++) {
        total[i] += (float)(color[i] * intensity);
    }
    return ok;
}

bool read_lights(const cJSON *json, struct scene *scene, struct error *err)
{
    const cJSON *lights = NULL, *item;
    if (!json_list(json, "lights", LIMIT_LIGHTS, &lights, err)) {
        return false;
    }
    scene->has_lights = lights;
    int index = 0;
    cJSON_ArrayForEach (item, lights) {
        if (!read_light(item, scene, err)) {
            error_prefix(err, "lights[%d]", index);
            return false;
        }
        index++;
    }
    return true;
}

bool read_background(const cJSON *json, struct scene *scene, struct error *err)
{
    const cJSON *given = json_get(json, "background");
    scene->has_background = given;
    if (!cJSON_IsObject(given)) {
        return read_color(json, "background", scene->background.color, err);
    }
    return json_keys(given, "image", err) && json_require(given, "image", err) &&
           read_asset(given, "image", &scene->photo, err);
}
