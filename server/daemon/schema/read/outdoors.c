#include "daemon/schema/read.h"

#include "daemon/world/outdoors/scatter.h"
#include "daemon/world/outdoors/terrain.h"

#define FURTHEST LIMIT_COORDINATE
#define KEY_SPAN(member, low, high) \
    KEY_NUMBER(scatter, member, low, high), .flags = KEY_ONE_FOR_ALL | KEY_RISING

static const struct terrain_layer layer_defaults = {.override = OVERRIDE_NONE};

static const struct key layer_rows[] = {
    {"name", KEY_AT(terrain_layer, name, &key_text), .flags = KEY_REQUIRED,
     .doc = "The layer's name, by which `paint` and scatters refer to it."},
    {"label", KEY_AT(terrain_layer, label, &key_text), .flags = KEY_SPARSE,
     .fallback = "the terrain's", .doc = "The layer's semantic class."},
    {"color", KEY_COLOR(terrain_layer, override.color), .flags = KEY_SPARSE,
     .fallback = "the terrain's", .doc = "The layer's sRGB colour."},
    {"roughness", KEY_NUMBER(terrain_layer, override.roughness, 0, 1), .flags = KEY_SPARSE,
     .fallback = "the terrain's", .doc = "The layer's roughness, from glossy (0) to matt (1)."},
    {"texture", KEY_IMAGE(terrain_layer, texture), .fallback = "the terrain's",
     .doc = "An image that is tiled over the layer."},
    {"texture_size", KEY_NUMBER(terrain_layer, texture_size, 1e-6, FURTHEST), .initial = {1},
     .doc = "The size of one tile of `texture`, in metres."},
};
const struct keys layer_keys = {KEYS("layer", terrain_layer, layer_rows),
                                .defaults = &layer_defaults};

static const struct key hill_rows[] = {
    {"seed", KEY_NUMBER(height_source, seed, 0, UINT32_MAX),
     .doc = "The random seed for the hills."},
    {"samples", KEY_RANGE(2, LIMIT_TERRAIN_SIDE), .form = "whole | list[whole, 2]",
     .fallback = "257", .doc = "The number of height samples along x and y."},
    {"height", KEY_NUMBER(height_source, height, 0, 1e6), .initial = {10},
     .doc = "The maximum difference in height between valleys and peaks, in metres."},
    {"scale", KEY_NUMBER(height_source, scale, 1e-3, FURTHEST), .initial = {100},
     .doc = "The typical distance between hills, in metres."},
    {"octaves", KEY_NUMBER(height_source, octaves, 1, 12), .initial = {5},
     .doc = "The number of noise octaves. More octaves add finer detail."},
};
static const struct keys hill_keys = {KEYS("hills", height_source, hill_rows)};

static const struct key terrain_rows[] = {
    {"size", KEY_NUMBER(terrain, size, 1e-6, FURTHEST), .flags = KEY_REQUIRED | KEY_ONE_FOR_ALL,
     .doc = "The terrain's extent along x and y, in metres."},
    {"heights", .form = "path | array",
     .doc = "The height samples: an array of at least 2x2 in metres, a `.npy` file, or a 16-bit "
            "PNG whose top row is at the highest y."},
    {"height_range", KEY_RANGE(-INFINITY, INFINITY), .form = "list[number, 2]", .flags = KEY_CLIENT,
     .fallback = "1 mm for each step",
     .doc = "For a PNG, the heights in metres that the values 0 and 65,535 stand for."},
    {"noise", KEY_STRUCT(terrain, height_source, hill_keys),
     .doc = "Generates hills from fractal noise, instead of giving `heights`."},
    {"layers", .form = "list[keys]", .keys = &layer_keys, .most = LIMIT_TERRAIN_LAYERS,
     .fallback = "one layer with the object's material",
     .doc = "The materials that the ground can be painted with."},
    {"layer_map", .form = "path | array", .fallback = "the first layer everywhere",
     .doc = "The zero-based layer index of each sample: an array, `.npy` file or 8-bit PNG with "
            "the shape of `heights`."},
};
const struct keys terrain_keys = {KEYS("terrain", terrain, terrain_rows)};

static bool read_region(const struct key *key, const cJSON *value, void *member, struct error *err)
{
    struct scatter_rule *rule = member;
    double xy[4] = {0};
    rule->has_region = json_numbers_value(value, key->name, 4, key->low, key->high, xy, err);
    rule->region = (struct rect){{xy[0], xy[1]}, {xy[2], xy[3]}};
    return rule->has_region &&
           ((xy[0] < xy[2] && xy[1] < xy[3]) ||
            json_invalid(err, "'region' must be (x0, y0, x1, y1), with the low corner first"));
}

static void write_region(const struct key *key, const void *member, const struct key_output *out)
{
    const struct scatter_rule *rule = member;
    const double *low = rule->region.low, *high = rule->region.high;
    if (rule->has_region) {
        json_put_numbers(out->json, key->name, (double[]){low[0], low[1], high[0], high[1]}, 4);
    }
}

static const struct key_type key_region = {"list[number, 4]", .read = read_region,
                                           .write = write_region};

static const struct key scatter_rows[] = {
    {"terrain", KEY_AT(scatter, terrain, &key_text), .flags = KEY_REQUIRED,
     .doc = "The name of the terrain that the instances stand on."},
    {"density", KEY_NUMBER(scatter, rule.density, 1e-12, 1e9),
     .doc = "The number of candidate positions per square metre. Each square of a lattice has one, "
            "at a random position."},
    {"spacing", KEY_NUMBER(scatter, rule.spacing, 0, FURTHEST),
     .doc = "With `density`, the minimum distance between two instances, in metres. The density is "
            "reduced if this needs it."},
    {"grid", KEY_NUMBER(scatter, rule.grid, 1e-6, FURTHEST), .flags = KEY_ONE_FOR_ALL,
     .doc = "Places the candidates on a regular grid instead of by `density`, with this spacing in "
            "metres along x and y."},
    {"jitter", KEY_NUMBER(scatter, rule.jitter, 0, 1),
     .doc = "With `grid`, the width of the range in which a candidate is randomly displaced, as a "
            "fraction of the spacing."},
    {"region", KEY_AT(scatter, rule, &key_region), KEY_COORDINATES, .fallback = "the whole terrain",
     .doc = "The rectangle (x0, y0, x1, y1) to cover, in world coordinates. The lattice starts at "
            "(x0, y0)."},
    {"cell_size", KEY_NUMBER(scatter, rule.cell_size, 1e-6, FURTHEST), .flags = KEY_SPARSE,
     .doc = "Makes a *partitioned* scatter, with cells of this size in metres. A terrain edit "
            "regenerates only the cells that it touches."},
    {"radius", KEY_NUMBER(scatter, rule.radius, 1e-6, FURTHEST), .flags = KEY_SPARSE,
     .doc = "Makes a *runtime* scatter. Its instances are not stored, but are generated within "
            "this many metres of the camera."},
    {"seed", KEY_NUMBER(scatter, rule.seed, 0, UINT32_MAX),
     .doc = "The random seed. Scatters with the same seed and lattice have the same candidate "
            "positions."},
    {"slope_deg", KEY_SPAN(rule.slope_deg, 0, 90), .initial = {0, 90},
     .doc = "The minimum and maximum slope of the ground under an instance."},
    {"height", KEY_SPAN(rule.height, -3 * FURTHEST, 3 * FURTHEST),
     .initial = {-3 * FURTHEST, 3 * FURTHEST}, .fallback = "any",
     .doc =
         "The minimum and maximum height of the ground under an instance, in world coordinates."},
    {"scale_range", KEY_SPAN(rule.scale, 1e-6, 1e6), .initial = {1, 1},
     .doc = "The range from which each instance's scale is sampled uniformly."},
    {"yaw_deg", KEY_SPAN(rule.yaw_deg, -720, 720), .initial = {0, 360},
     .doc = "The range from which each instance's yaw is sampled uniformly."},
    {"layers", KEY_AT(scatter, layers, &key_names), .most = LIMIT_SURFACE_NAMES, .fallback = "all",
     .doc = "The names of the terrain layers that instances may stand on."},
    {"refresh", KEY_BOOL(scatter, refresh.refresh), .initial = {true},
     .doc = "Whether the instances are [regenerated](outdoors.md#refresh) when the terrain is "
            "edited."},
    {"on_paint", KEY_BOOL(scatter, refresh.on_paint), .fallback = "true if `layers` is given",
     .doc = "Whether painting the terrain triggers a refresh. With false, new paint takes effect "
            "only where a later change of height triggers one."},
    {"after_stroke", KEY_BOOL(scatter, refresh.after_stroke),
     .doc = "Whether refreshes wait until the current stroke ends."},
    {"margin", KEY_NUMBER(scatter, refresh.margin, 0, FURTHEST),
     .doc = "The distance in metres by which an edited region is enlarged before it is refreshed. "
            "Results are exact without a margin."},
    {"throttle_s", KEY_NUMBER(scatter, refresh.throttle, 0, LIMIT_TIME),
     .doc = "The minimum time between two refreshes, in seconds."},
};
const struct keys scatter_keys = {KEYS("scatter", scatter, scatter_rows)};

static bool read_layer(const cJSON *json, struct terrain_layer *layer, struct error *err)
{
    keys_default(&layer_keys, layer);
    return keys_parse(&layer_keys, json, layer, err) &&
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
            return error_fail_in(err, "layers[%d]", terrain->layer_count);
        }
        terrain->layer_count++;
    }
    if (terrain->layer_count == 0) {
        keys_default(&layer_keys, &terrain->layers[0]);
        memcpy(terrain->layers[terrain->layer_count++].name, "ground", sizeof "ground");
    }
    return true;
}

static bool read_noise_samples(const cJSON *noise, double samples[2], struct error *err)
{
    const struct key any = {"samples", KEY_NUMBER(terrain, size, 0, JSON_MAX_WHOLE),
                            .flags = KEY_ONE_FOR_ALL};
    const cJSON *given = json_get(noise, "samples");
    if (given && !key_number.read(&any, given, samples, err)) {
        return error_fail_in(err, "noise");
    }
    return true;
}

static bool read_samples(const cJSON *json, struct terrain *terrain, struct error *err)
{
    const cJSON *heights = json_get(json, "heights"), *noise = json_get(json, "noise");
    double samples[2] = {257, 257}, shape[2] = {0};
    if (!heights == !noise) {
        return json_invalid(err, "give one of 'heights' and 'noise'");
    }
    if (noise ? !read_noise_samples(noise, samples, err)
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
    keys_default(&terrain_keys, terrain);
    bool ok = keys_parse(&terrain_keys, json, terrain, err) && read_samples(json, terrain, err) &&
              read_layers(json, terrain, err);
    terrain->grid.corner = vec3_sub(affine_column(&spec->body.pose, 3),
                                    (struct vec3){terrain->size[0] / 2, terrain->size[1] / 2, 0});
    return ok;
}

static bool read_scatter(const cJSON *json, struct object_spec *spec, struct error *err)
{
    struct scatter *scatter = spec->scatter = memory_zeroed(1, sizeof *scatter);
    keys_default(&scatter_keys, scatter);
    if (!keys_parse(&scatter_keys, json, scatter, err) ||
        !json_exclusive(json, "density grid", err) || !json_exclusive(json, "spacing grid", err) ||
        !json_exclusive(json, "density jitter", err)) {
        return false;
    }
    scatter->refresh.on_paint |= !json_get(json, "on_paint") && scatter->layers.count > 0;
    return scatter->rule.density > 0 || scatter->rule.grid[0] > 0 ||
           json_invalid(err, "give one of 'density' and 'grid'");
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
    return ok || error_fail_in(err, terrain ? "terrain" : "scatter");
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
    return ok || error_fail_in(err, "%s", key);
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
