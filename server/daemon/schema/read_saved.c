#include "daemon/schema/read_saved.h"

#include "common/scene/palette.h"
#include "daemon/schema/read_look.h"
#include "daemon/schema/read_object.h"
#include "daemon/schema/read_outdoors.h"
#include "daemon/schema/read_pose.h"
#include "daemon/world/annotation.h"
#include "daemon/world/saved.h"
#include "daemon/world/terrain.h"

#define COMMON_KEYS "id color "
#define BODY_KEYS COMMON_KEYS "part_colors stand_in groom_stretch"

enum { WHITE = 0xffffff };

static bool read_id(const cJSON *json, const char *key, uint32_t *id, struct error *err)
{
    uint64_t given = 0;
    bool ok = json_require(json, key, err) && json_serial(json, key, &given, err);
    *id = (uint32_t)given;
    return ok && (given <= UINT32_MAX || json_invalid(err, "'%s' must be below 2^32", key));
}

static bool read_colors(const cJSON *json, bool annotating, struct saved_object *saved,
                        struct error *err)
{
    const cJSON *list = NULL, *item;
    int color = annotating ? (int)palette_color_of_id(saved->id) : -1;
    if (!json_int(json, "color", 0, WHITE, &color, err) ||
        !json_list(json, "part_colors", LIMIT_MODEL_PARTS, &list, err)) {
        return false;
    }
    saved->annotation = color < 0 ? ANNOTATION_NONE : (uint32_t)color;
    cJSON_ArrayForEach (item, list) {
        double own = cJSON_GetNumberValue(item);
        if (!cJSON_IsNull(item) && !(own >= 0 && own <= WHITE && own == floor(own))) {
            return json_expected(item, "part_colors", "colours as 24-bit numbers, or null", err);
        }
        ARRAY_PUSH(saved->part_annotations, cJSON_IsNull(item) ? ANNOTATION_NONE : (uint32_t)own);
    }
    return true;
}

static bool read_portal_state(const cJSON *json, struct object_spec *spec, struct error *err)
{
    struct portal_spec *portal = spec->portal;
    const cJSON *list = NULL, *item;
    double size[3] = {spec->body.size.x, spec->body.size.y, spec->body.size.z};
    portal->fitted_scale = spec->body.scale;
    // An active surface's list may have its stand-in on top of all that it was given.
    if (!json_list(json, "show_only", LIMIT_SURFACE_NAMES + 1, &list, err) ||
        !json_numbers(json, "fitted_size", 3, 1e-9, LIMIT_COORDINATE, size, err) ||
        !read_vector(json, "fitted_scale", &portal->fitted_scale, err)) {
        return false;
    }
    portal->fitted_size = vec3_from_doubles(size);
    if (list) {
        name_list_assign(&portal->show_only, &(struct name_list){0});
    }
    cJSON_ArrayForEach (item, list) {
        const char *name = NULL;
        if (!json_name_value(item, "show_only", &name, err)) {
            return false;
        }
        name_list_add(&portal->show_only, name);
    }
    return true;
}

static bool read_object_state(const cJSON *json, bool annotating, struct object_spec *spec,
                              struct error *err)
{
    struct saved_object *saved = spec->saved = memory_zeroed(1, sizeof *saved);
    const char *keys = spec->terrain   ? COMMON_KEYS "heights_seen"
                       : spec->scatter ? COMMON_KEYS "heights_seen cells tiles tile_heights "
                                                     "tile_layers"
                       : spec->portal  ? BODY_KEYS " show_only fitted_size fitted_scale"
                                       : BODY_KEYS;
    if (!json_keys(json, keys, err)) {
        return false;
    }
    saved->keys = json;
    saved->has_stand_in = json_get(json, "stand_in");
    saved->has_groom_stretch = json_get(json, "groom_stretch");
    saved->has_heights_seen = spec->terrain || spec->scatter;
    return read_id(json, "id", &saved->id, err) && read_colors(json, annotating, saved, err) &&
           (!saved->has_stand_in || read_body(json_get(json, "stand_in"), &saved->stand_in, err)) &&
           read_floats(json, "groom_stretch", 1, -0.5, 1e18, &saved->groom_stretch, err) &&
           (!saved->has_heights_seen ||
            (json_require(json, "heights_seen", err) &&
             read_range(json, "heights_seen", -3 * LIMIT_COORDINATE, 3 * LIMIT_COORDINATE,
                        saved->heights_seen, err))) &&
           (!spec->portal || read_portal_state(json, spec, err));
}

bool read_saved(const cJSON *json, struct scene *scene, struct error *err)
{
    struct saved_world *saved = &scene->saved;
    const cJSON *list = NULL, *item;
    int proxy_mode = 0, batch_size = ANNOTATION_DEFAULT_BATCH;
    saved->annotating = saved->skinned = scene->has_saved = true;
    if (!json_keys(json, "last_id annotating mode batch_size skinned objects", err) ||
        !read_id(json, "last_id", &saved->last_id, err) ||
        !json_bool(json, "annotating", &saved->annotating, err) ||
        !json_choice(json, "mode", "direct proxy", &proxy_mode, err) ||
        !json_int(json, "batch_size", 1, LIMIT_PROXY_BATCH, &batch_size, err) ||
        !json_bool(json, "skinned", &saved->skinned, err) ||
        !json_list(json, "objects", LIMIT_OBJECTS, &list, err)) {
        return false;
    }
    saved->proxy_mode = proxy_mode;
    saved->batch_size = (uint32_t)batch_size;
    if ((size_t)cJSON_GetArraySize(list) != scene->objects.count) {
        return json_invalid(err, "'objects' must have one entry for each object of the scene");
    }
    struct object_spec *spec = scene->objects.items;
    cJSON_ArrayForEach (item, list) {
        if (!read_object_state(item, saved->annotating, spec, err)) {
            error_prefix(err, "object '%s'", spec->name);
            return false;
        }
        spec++;
    }
    return true;
}

// NaN passes where `gaps` allows it.
static bool check_heights(struct bytes heights, bool gaps, double base, const double seen[2],
                          struct error *err)
{
    for (size_t at = 0; at < heights.size; at += sizeof(float)) {
        float height;
        memcpy(&height, heights.data + at, sizeof height);
        if (!(gaps && isnan(height)) && !(base + height >= seen[0] && base + height <= seen[1])) {
            return json_invalid(err, "a height of %g is outside 'heights_seen'", base + height);
        }
    }
    return true;
}

static bool check_tiles(const struct old_tiles *old, const struct terrain *under, struct error *err)
{
    for (size_t i = 0; i < old->count; i++) {
        uint32_t place;
        memcpy(&place, old->places.data + i * sizeof place, sizeof place);
        if (place >= patch_count(grid_tiles(&under->grid))) {
            return json_invalid(err, "the terrain has no tile %u", place);
        }
    }
    for (size_t i = 0; i < old->layers.size; i++) {
        if (old->layers.data[i] >= under->layer_count) {
            return json_invalid(err, "the terrain has no layer %d", old->layers.data[i]);
        }
    }
    return true;
}

bool read_saved_arrays(const struct wire_frame *frame, const struct object_spec *spec,
                       const struct terrain *under, struct error *err)
{
    struct saved_object *saved = spec->saved;
    struct old_tiles *old = &saved->old_tiles;
    const cJSON *json = saved->keys;
    double cells[] = {0, 0}, places[] = {0, 1}, base = under->grid.corner.z;
    if (!read_array(frame, json, "cells", "float32", sizeof(float), cells, &saved->cells, err) ||
        !read_array(frame, json, "tiles", "uint32", sizeof(uint32_t), places, &old->places, err)) {
        return false;
    }
    old->count = old->places.size / sizeof(uint32_t);
    double samples[] = {(double)old->count, TILE_SIDE * TILE_SIDE};
    return (old->count == 0 || json_require(json, "tile_heights tile_layers", err)) &&
           read_array(frame, json, "tile_heights", "float32", sizeof(float), samples, &old->heights,
                      err) &&
           read_array(frame, json, "tile_layers", "uint8", 1, samples, &old->layers, err) &&
           check_heights(saved->cells, true, base, saved->heights_seen, err) &&
           check_heights(old->heights, false, base, saved->heights_seen, err) &&
           check_tiles(old, under, err);
}
