#include "daemon/schema/read.h"

#include "common/scene/palette.h"
#include "daemon/world/annotation.h"
#include "daemon/world/outdoors/terrain.h"
#include "daemon/world/saved.h"

#define BODY_KEYS "color part_colors stand_in"

enum { WHITE = 0xffffff };

static const struct key world_rows[] = {
    {"last_id", KEY_NUMBER(saved_world, last_id, 0, UINT32_MAX), .flags = KEY_REQUIRED},
    {"annotating", KEY_BOOL(saved_world, annotating), .initial = {true}},
    {"mode", KEY_CHOICE(saved_world, proxy_mode, "direct proxy")},
    {"batch_size", KEY_NUMBER(saved_world, batch_size, 1, LIMIT_PROXY_BATCH),
     .initial = {ANNOTATION_DEFAULT_BATCH}},
    {"skinned", KEY_BOOL(saved_world, skinned), .initial = {true}},
};
const struct keys saved_world_keys = {KEYS("saved", saved_world, world_rows)};

static const struct key body_rows[] = {
    {"id", KEY_NUMBER(saved_object, id, 0, UINT32_MAX), .flags = KEY_REQUIRED},
    {"groom_stretch", KEY_NUMBER(saved_object, groom_stretch, -0.5, 1e18)},
};
static const struct keys saved_body_keys = {KEYS("saved_body", saved_object, body_rows)};

static const struct key outdoor_rows[] = {
    {"id", KEY_NUMBER(saved_object, id, 0, UINT32_MAX), .flags = KEY_REQUIRED},
    {"heights_seen",
     KEY_NUMBER(saved_object, heights_seen, -3 * LIMIT_COORDINATE, 3 * LIMIT_COORDINATE),
     .flags = KEY_REQUIRED | KEY_ONE_FOR_ALL | KEY_RISING},
};
static const struct keys saved_outdoor_keys = {KEYS("saved_outdoors", saved_object, outdoor_rows)};

static const struct key portal_rows[] = {
    // An active surface's list may have its stand-in on top of all that it was given.
    {"show_only", KEY_AT(portal_spec, show_only, &key_names), .most = LIMIT_SURFACE_NAMES + 1},
    {"fitted_size", KEY_NUMBER(portal_spec, fitted_size, 1e-9, LIMIT_COORDINATE)},
    {"fitted_scale", KEY_VECTOR(portal_spec, fitted_scale)},
};
static const struct keys saved_portal_keys = {KEYS("saved_surface", portal_spec, portal_rows)};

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
    spec->portal->fitted_size = spec->body.size;
    spec->portal->fitted_scale = spec->body.scale;
    return keys_read(&saved_portal_keys, json, spec->portal, err);
}

static bool read_object_state(const cJSON *json, bool annotating, struct object_spec *spec,
                              struct error *err)
{
    struct saved_object *saved = spec->saved = memory_zeroed(1, sizeof *saved);
    const struct keys *keys =
        spec->terrain || spec->scatter ? &saved_outdoor_keys : &saved_body_keys;
    const char *others = spec->terrain   ? "color"
                         : spec->scatter ? "color cells tiles tile_heights tile_layers"
                         : spec->portal  ? BODY_KEYS " show_only fitted_size fitted_scale"
                                         : BODY_KEYS;
    if (!keys_check(keys, others, json, err) || !keys_read(keys, json, saved, err)) {
        return false;
    }
    saved->keys = json;
    saved->has_stand_in = json_get(json, "stand_in");
    saved->has_groom_stretch = json_get(json, "groom_stretch");
    return read_colors(json, annotating, saved, err) &&
           (!saved->has_stand_in || read_body(json_get(json, "stand_in"), &saved->stand_in, err)) &&
           (!spec->portal || read_portal_state(json, spec, err));
}

bool read_saved(const cJSON *json, struct scene *scene, struct error *err)
{
    struct saved_world *saved = &scene->saved;
    const cJSON *list = NULL, *item;
    scene->has_saved = true;
    keys_default(&saved_world_keys, saved);
    if (!keys_check(&saved_world_keys, "objects", json, err) ||
        !keys_read(&saved_world_keys, json, saved, err) ||
        !json_list(json, "objects", LIMIT_OBJECTS, &list, err)) {
        return false;
    }
    if ((size_t)cJSON_GetArraySize(list) != scene->objects.count) {
        return json_invalid(err, "'objects' must have one entry for each object of the scene");
    }
    struct object_spec *spec = scene->objects.items;
    cJSON_ArrayForEach (item, list) {
        if (!read_object_state(item, saved->annotating, spec, err)) {
            return error_fail_in(err, "object '%s'", spec->name);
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
