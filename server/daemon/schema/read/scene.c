#include "daemon/schema/read.h"

#include "core/base/words.h"
#include "daemon/schema/describe.h"

static const struct key_type key_background = {"list[number, 3] | keys | path",
                                               .read = read_background};

static const struct key settings_rows[] = {
    {"background", .type = &key_background, KEY_RANGE(0, 1), .keys = &photo_keys,
     .fallback = "black",
     .doc = "An sRGB colour, or a [background image](rendering.md#background)."},
    {"lights", .form = "list[kinds]", .keys = &light_kinds, .most = LIMIT_LIGHTS,
     .fallback = "a sun and an ambient light",
     .doc = "The [lights](rendering.md#lights). An empty list means no lights."},
    {"classic", .form = "keys", .keys = &classic_keys, .fallback = "physically based shading",
     .doc = "Selects [classic shading](classic.md), which has its own lights. Setting `lights` "
            "without `classic` returns to physically based shading."},
    {"quality", KEY_QUALITY(scene, quality), .fallback = "`plain`",
     .doc =
         "A [quality preset or individual effects](rendering.md#quality). They change only `rgb`."},
    {"time", KEY_NUMBER(scene, time, -LIMIT_TIME, LIMIT_TIME),
     .doc = "The world's time in seconds, which drives [animation and particles](animation.md)."},
    {"cameras", .form = "map[keys]", .keys = &camera_keys, .doc = "[Cameras](cameras.md) by name."},
    {"labels", .form = "list[name]",
     .doc = "The [class names](labels.md#classes) of the `semantic` pass, numbered from 1 in this "
            "order."},
    {"surfaces", KEY_STRUCT(scene, portals, portal_settings_keys),
     .doc = "Settings for all [mirrors, portals and monitors](surfaces.md#world-settings)."},
    {"reflectors", .form = "list[keys]", .keys = &reflector_keys, .most = LIMIT_REFLECTORS,
     .doc = "[Planar reflectors](surfaces.md#planar-reflectors), which give reflections to glossy "
            "floors and water."},
    {"static_reflectors", .form = "list[keys]", .keys = &reflector_keys, .most = LIMIT_REFLECTORS,
     .doc = "Fallback reflectors, which are used when none of `reflectors` is in view."},
};
const struct keys settings_keys = {KEYS("settings", scene, settings_rows)};

static const struct key scene_rows[] = {
    {"format", KEY_RANGE(SCENE_FORMAT, SCENE_FORMAT), .form = "whole", .fallback = "1",
     .doc = "The version of the file format."},
    {"objects", .form = "list[keys]", .keys = &object_keys,
     .doc = "The [objects](scenes.md#objects). Their ids are numbered from 1 in this order."},
    {KEY_WITH(settings_keys)},
    {"saved", .flags = KEY_UNPUBLISHED},
};
const struct keys scene_keys = {KEYS("scene", scene, scene_rows)};

static bool read_labels(const cJSON *json, struct scene *scene, struct error *err)
{
    const cJSON *list = NULL, *item;
    bool ok = json_list(json, "labels", LIMIT_LABELS, &list, err);
    struct labels *seen = labels_create();
    scene->has_labels = json_member(json, "labels");
    for (item = list ? list->child : NULL; ok && item; item = item->next) {
        const char *name = NULL;
        ok = json_name_value(item, "labels", &name, err) &&
             (labels_place(seen, name) > scene->labels.count ||
              json_invalid(err, "'labels' lists '%s' twice", name));
        ARRAY_PUSH(scene->labels, name);
    }
    labels_release(seen);
    return ok;
}

static char *text_of(const cJSON *tree)
{
    struct json_writer writer = {0};
    if (tree) {
        describe_tree(&writer, NULL, tree);
        ARRAY_PUSH(writer.text, '\0');
    }
    return writer.text.items;
}

static bool read_setting_values(const cJSON *json, struct scene *scene, struct error *err)
{
    const cJSON *cameras = NULL, *item;
    keys_default(&settings_keys, scene);
    if (!keys_read(&settings_keys, json, scene, err) || !read_lights(json, scene, err) ||
        !read_classic(json, scene, err) || !read_labels(json, scene, err) ||
        !read_reflectors(json, 0, scene, err) || !read_reflectors(json, 1, scene, err) ||
        !json_map(json, "cameras", LIMIT_CAMERAS, &cameras, err)) {
        return false;
    }
    for (int i = 0; i < GIVEN_SETTINGS; i++) {
        scene->given[i] = text_of(json_get(json, words_at(GIVEN_SETTING_NAMES, i).text));
    }
    scene->has_quality = json_member(json, "quality");
    scene->has_portals = json_member(json, "surfaces");
    scene->has_time = json_get(json, "time");
    scene->has_cameras = cameras;
    cJSON_ArrayForEach (item, cameras) {
        struct camera_spec spec = {.name = item->string};
        if (!read_camera(item, &spec.camera, err)) {
            return error_fail_in(err, "camera '%s'", spec.name);
        }
        ARRAY_PUSH(scene->cameras, spec);
    }
    return true;
}

bool read_settings(const cJSON *json, struct scene *scene, struct error *err)
{
    return keys_check(&settings_keys, "", json, err) && read_setting_values(json, scene, err);
}

static int compare_names(const void *left, const void *right)
{
    const struct object_spec *a = *(const struct object_spec *const *)left;
    const struct object_spec *b = *(const struct object_spec *const *)right;
    int order = strcmp(a->name, b->name);
    return order != 0 ? order : ORDER_OF(a, b);
}

static int compare_to_name(const void *name, const void *spec)
{
    return strcmp(name, (*(const struct object_spec *const *)spec)->name);
}

static bool holds_object(const struct object_spec *const *sorted, size_t count, const char *name)
{
    return sorted && bsearch(name, sorted, count, sizeof(struct object_spec *), compare_to_name);
}

static const struct camera *scene_camera(const struct scene *scene, const char *name)
{
    ARRAY_EACH (scene->cameras, spec) {
        if (strcmp(spec->name, name) == 0) {
            return &spec->camera.camera;
        }
    }
    return NULL;
}

// The first name that the surface gives and the scene lacks, or NULL.
static const char *missing_link(const struct scene *scene, const struct object_spec *const *sorted,
                                const struct portal_spec *portal)
{
    const struct name_list *lists[] = {&portal->show_only, &portal->hidden};
    const char *names[] = {portal->target, portal->stand_in};
    for (int i = 0; i < 2; i++) {
        if (names[i][0] && !holds_object(sorted, scene->objects.count, names[i])) {
            return names[i];
        }
        NAME_LIST_EACH (*lists[i], name) {
            if (!holds_object(sorted, scene->objects.count, name)) {
                return name;
            }
        }
    }
    return portal->camera[0] && !scene_camera(scene, portal->camera) ? portal->camera : NULL;
}

static bool check_links(const struct scene *scene, const struct object_spec *const *sorted,
                        struct error *err)
{
    ARRAY_EACH (scene->cameras, spec) {
        const char *parent = spec->camera.parent;
        if (parent[0] && !holds_object(sorted, scene->objects.count, parent)) {
            return error_fail(err, ERROR_NOT_FOUND,
                              "camera '%s': its parent '%s' is not in the scene", spec->name,
                              parent);
        }
    }
    ARRAY_EACH (scene->objects, spec) {
        const char *name = spec->portal ? missing_link(scene, sorted, spec->portal) : NULL;
        if (name) {
            return error_fail(err, ERROR_NOT_FOUND,
                              "object '%s': its surface names '%s', which is not in the scene",
                              spec->name, name);
        }
        const struct camera *camera =
            spec->portal ? scene_camera(scene, spec->portal->camera) : NULL;
        if (camera && !portal_check_camera(camera, spec->portal->camera, err)) {
            return error_fail_in(err, "object '%s'", spec->name);
        }
    }
    return true;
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
    // In a saved world, a link may name what has since been removed.
    ok = ok && (scene->has_saved || check_links(scene, sorted.items, err));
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
    int portals = 0, outdoors = 0;
    if (!keys_check(&scene_keys, "", json, err) || !read_setting_values(json, scene, err) ||
        !json_list(json, "objects", LIMIT_OBJECTS, &objects, err)) {
        return false;
    }
    cJSON_ArrayForEach (item, objects) {
        struct object_spec spec;
        if (!read_object(item, &spec, err)) {
            object_spec_finish(&spec);
            return error_fail_in(err, "objects[%zu]", scene->objects.count);
        }
        ARRAY_PUSH(scene->objects, spec);
        outdoors += spec.terrain || spec.scatter;
        if (outdoors > LIMIT_TERRAINS + LIMIT_SCATTERS) {
            return error_fail(err, ERROR_LIMIT_EXCEEDED,
                              "a world holds at most %d terrains and %d scatters", LIMIT_TERRAINS,
                              LIMIT_SCATTERS);
        }
        portals += spec.portal != NULL;
        if (portals > LIMIT_SURFACES) {
            return error_fail(err, ERROR_LIMIT_EXCEEDED, "a world holds at most %d surfaces",
                              LIMIT_SURFACES);
        }
    }
    if (json_get(json, "saved") && !read_saved(json_get(json, "saved"), scene, err)) {
        return error_fail_in(err, "saved");
    }
    return check_names(scene, err);
}

void scene_finish(struct scene *scene)
{
    ARRAY_EACH (scene->objects, spec) {
        object_spec_finish(spec);
    }
    reflectors_release(scene->reflectors[0]);
    reflectors_release(scene->reflectors[1]);
    for (int i = 0; i < GIVEN_SETTINGS; i++) {
        free(scene->given[i]);
    }
    free(scene->labels.items);
    free(scene->objects.items);
    free(scene->cameras.items);
}
