#include "daemon/schema/read_outdoors.h"

#include <stdio.h>

#include "daemon/schema/read_look.h"
#include "daemon/world/scatter.h"
#include "daemon/world/terrain.h"

#define FURTHEST LIMIT_COORDINATE

static bool read_text(const cJSON *json, const char *key, char out[LIMIT_NAME_BYTES + 1],
                      struct error *err)
{
    const char *text = "";
    bool ok = json_name(json, key, &text, err);
    snprintf(out, LIMIT_NAME_BYTES + 1, "%s", text);
    return ok;
}

// One number stands for both.
static bool read_pair(const cJSON *json, const char *key, double low, double high, double out[2],
                      struct error *err)
{
    if (!cJSON_IsNumber(json_get(json, key))) {
        return json_numbers(json, key, 2, low, high, out, err);
    }
    bool ok = json_number(json, key, low, high, out, err);
    out[1] = out[0];
    return ok;
}

bool read_range(const cJSON *json, const char *key, double low, double high, double out[2],
                struct error *err)
{
    return read_pair(json, key, low, high, out, err) &&
           (out[0] <= out[1] ||
            json_invalid(err, "'%s' must be the least and then the most, not %g and %g", key,
                         out[0], out[1]));
}

static bool read_seed(const cJSON *json, uint32_t *seed, struct error *err)
{
    uint64_t given = 0;
    bool ok = json_serial(json, "seed", &given, err);
    *seed = (uint32_t)given;
    return ok && (given <= UINT32_MAX || json_invalid(err, "'seed' must be below 2^32"));
}

static bool read_layer(const cJSON *json, struct terrain_layer *layer, struct error *err)
{
    *layer = (struct terrain_layer){.override = override_none, .texture_size = 1};
    return json_keys(json, "name label color texture texture_size roughness", err) &&
           json_require(json, "name", err) && read_text(json, "name", layer->name, err) &&
           read_text(json, "label", layer->label, err) &&
           read_color(json, "color", layer->override.color, err) &&
           read_asset(json, "texture", &layer->texture, err) &&
           read_floats(json, "roughness", 1, 0, 1, &layer->override.roughness, err) &&
           json_number(json, "texture_size", 1e-6, FURTHEST, &layer->texture_size, err) &&
           (layer->texture.given || !json_get(json, "texture_size") ||
            json_invalid(err, "'texture_size' needs a 'texture'"));
}

static bool read_layers(const cJSON *json, struct terrain *terrain, struct error *err)
{
    const cJSON *list = NULL, *item;
    if (!json_list(json, "layers", LIMIT_TERRAIN_LAYERS, &list, err)) {
        return false;
    }
    cJSON_ArrayForEach (item, list) {
        struct terrain_layer *layer = &terrain->layers[terrain->layer_count];
        struct error absent;
        if (!read_layer(item, layer, err) ||
            (terrain_find_layer(terrain, layer->name, &absent) >= 0 &&
             !json_invalid(err, "the name '%s' is taken", layer->name))) {
            error_prefix(err, "layers[%d]", terrain->layer_count);
            return false;
        }
        terrain->layer_count++;
    }
    if (terrain->layer_count == 0) {
        terrain->layers[terrain->layer_count++] =
            (struct terrain_layer){"ground", .override = override_none, .texture_size = 1};
    }
    return true;
}

static bool read_noise(const cJSON *json, struct height_source *height_source, double samples[2],
                       struct error *err)
{
    *height_source = (struct height_source){.octaves = 5, .height = 10, .scale = 100};
    samples[0] = samples[1] = 257;
    bool ok = json_keys(json, "seed samples height scale octaves", err) &&
              read_seed(json, &height_source->seed, err) &&
              read_pair(json, "samples", 0, JSON_MAX_WHOLE, samples, err) &&
              json_number(json, "height", 0, 1e6, &height_source->height, err) &&
              json_number(json, "scale", 1e-3, FURTHEST, &height_source->scale, err) &&
              json_int(json, "octaves", 1, 12, &height_source->octaves, err);
    if (!ok) {
        error_prefix(err, "noise");
    }
    return ok;
}

static bool read_samples(const cJSON *json, struct terrain *terrain, struct error *err)
{
    const cJSON *heights = json_get(json, "heights"), *noise = json_get(json, "noise");
    double samples[2] = {0}, shape[2] = {0};
    if (!heights == !noise) {
        return json_invalid(err, "give one of 'heights' and 'noise'");
    }
    if (noise ? !read_noise(noise, &terrain->height_source, samples, err)
              : !((cJSON_IsObject(heights) ||
                   json_expected(heights, "heights", "an attached array", err)) &&
                  json_numbers(heights, "shape", 2, 0, JSON_MAX_WHOLE, shape, err))) {
        return false;
    }
    for (int axis = 0; axis < 2; axis++) {
        double count = noise ? samples[axis] : shape[1 - axis];
        if (count > LIMIT_TERRAIN_SIDE) {
            return error_fail(err, ERROR_LIMIT_EXCEEDED,
                              "%.0f samples along a side are more than the limit of %d", count,
                              LIMIT_TERRAIN_SIDE);
        }
        if (count < 2 || count != floor(count)) {
            return json_invalid(
                err, "a terrain needs a whole number of samples from 2 along each side, not %g",
                count);
        }
        terrain->grid.samples[axis] = (int)count;
        terrain->grid.step[axis] = terrain->size[axis] / (count - 1);
    }
    return true;
}

static bool read_terrain(const cJSON *json, struct object_spec *spec, struct error *err)
{
    struct terrain *terrain = spec->terrain = memory_zeroed(1, sizeof *terrain);
    spec->terrain_keys = json;
    terrain->stroke_ends = -INFINITY;
    bool ok = json_keys(json, "size heights noise layers layer_map", err) &&
              json_require(json, "size", err) &&
              read_pair(json, "size", 1e-6, FURTHEST, terrain->size, err) &&
              read_samples(json, terrain, err) && read_layers(json, terrain, err);
    terrain->grid.corner = vec3_sub(affine_column(&spec->body.pose, 3),
                                    (struct vec3){terrain->size[0] / 2, terrain->size[1] / 2, 0});
    return ok;
}

static bool read_pattern(const cJSON *json, struct scatter_rule *rule, struct error *err)
{
    double region[4] = {0};
    if (!json_exclusive(json, "density grid", err) || !json_exclusive(json, "spacing grid", err) ||
        !json_exclusive(json, "density jitter", err) ||
        !json_number(json, "density", 1e-12, 1e9, &rule->density, err) ||
        !json_number(json, "spacing", 0, FURTHEST, &rule->spacing, err) ||
        !read_pair(json, "grid", 1e-6, FURTHEST, rule->grid, err) ||
        !json_number(json, "jitter", 0, 1, &rule->jitter, err) ||
        !json_numbers(json, "region", 4, -FURTHEST, FURTHEST, region, err)) {
        return false;
    }
    rule->has_region = json_get(json, "region");
    rule->region = (struct rect){{region[0], region[1]}, {region[2], region[3]}};
    if (rule->has_region && !(region[0] < region[2] && region[1] < region[3])) {
        return json_invalid(err, "'region' must be (x0, y0, x1, y1), with the low corner first");
    }
    return rule->density > 0 || rule->grid[0] > 0 ||
           json_invalid(err, "give one of 'density' and 'grid'");
}

static bool read_scatter(const cJSON *json, struct object_spec *spec, struct error *err)
{
    struct scatter *scatter = spec->scatter = memory_zeroed(1, sizeof *scatter);
    struct scatter_rule *rule = &scatter->rule;
    struct refresh_rule *refresh = &scatter->refresh;
    *rule = (struct scatter_rule){.slope_deg = {0, 90},
                                  .height = {-3 * FURTHEST, 3 * FURTHEST},
                                  .scale = {1, 1},
                                  .yaw_deg = {0, 360}};
    bool ok = json_keys(json,
                        "terrain density spacing grid jitter seed region slope_deg height layers "
                        "scale_range yaw_deg "
                        "cell_size radius refresh on_paint margin throttle_s after_stroke",
                        err) &&
              json_require(json, "terrain", err) &&
              read_text(json, "terrain", scatter->terrain, err) && read_pattern(json, rule, err) &&
              read_seed(json, &rule->seed, err) &&
              read_range(json, "slope_deg", 0, 90, rule->slope_deg, err) &&
              read_range(json, "height", -3 * FURTHEST, 3 * FURTHEST, rule->height, err) &&
              read_range(json, "scale_range", 1e-6, 1e6, rule->scale, err) &&
              read_range(json, "yaw_deg", -720, 720, rule->yaw_deg, err) &&
              read_names(json, "layers", &scatter->layers, err) &&
              json_number(json, "cell_size", 1e-6, FURTHEST, &rule->cell_size, err) &&
              json_number(json, "radius", 1e-6, FURTHEST, &rule->radius, err);
    *refresh = (struct refresh_rule){.refresh = true, .on_paint = scatter->layers.count > 0};
    return ok && json_bool(json, "refresh", &refresh->refresh, err) &&
           json_bool(json, "on_paint", &refresh->on_paint, err) &&
           json_bool(json, "after_stroke", &refresh->after_stroke, err) &&
           json_number(json, "margin", 0, FURTHEST, &refresh->margin, err) &&
           json_number(json, "throttle_s", 0, LIMIT_TIME, &refresh->throttle, err);
}

bool read_outdoors(const cJSON *object, struct object_spec *spec, struct error *err)
{
    const cJSON *terrain = json_get(object, "terrain"), *scatter = json_get(object, "scatter");
    if (!terrain && !scatter) {
        return true;
    }
    if (!json_exclusive(object, "terrain scatter particles groom", err) ||
        !object_check_outdoors(spec, terrain, err)) {
        return false;
    }
    bool ok = terrain ? read_terrain(terrain, spec, err) : read_scatter(scatter, spec, err);
    if (!ok) {
        error_prefix(err, terrain ? "terrain" : "scatter");
    }
    return ok;
}

bool read_array(const struct wire_frame *frame, const cJSON *json, const char *key,
                const char *dtype, size_t value_bytes, double shape[2], struct bytes *bytes,
                struct error *err)
{
    const cJSON *given = json_get(json, key);
    double found[2] = {0};
    int type;
    if (!given) {
        return true;
    }
    bool ok = json_keys(given, "attachment dtype shape", err) &&
              json_require(given, "dtype shape", err) &&
              json_choice(given, "dtype", dtype, &type, err) &&
              json_numbers(given, "shape", 2, 0, JSON_MAX_WHOLE, found, err) &&
              attachment_read(frame, given, bytes, err);
    for (int i = 0; ok && i < 2; i++) {
        ok = shape[i] == 0 || shape[i] == found[i] ||
             json_invalid(err, "side %d of its shape must be %g, not %g", i, shape[i], found[i]);
        shape[i] = floor(found[i]);
    }
    ok = ok && (shape[0] * shape[1] * (double)value_bytes == (double)bytes->size ||
                json_invalid(err, "its %zu bytes do not match its shape", bytes->size));
    if (!ok) {
        error_prefix(err, "%s", key);
    }
    return ok;
}

bool read_terrain_arrays(const struct wire_frame *frame, struct object_spec *spec,
                         struct error *err)
{
    struct terrain *terrain = spec->terrain;
    double shape[] = {terrain->grid.samples[1], terrain->grid.samples[0]};
    return read_array(frame, spec->terrain_keys, "heights", "float32", sizeof(float), shape,
                      &terrain->height_source.heights, err) &&
           read_array(frame, spec->terrain_keys, "layer_map", "uint8", 1, shape,
                      &terrain->height_source.layers, err);
}
