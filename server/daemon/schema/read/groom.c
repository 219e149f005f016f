#include "daemon/schema/read.h"

static const struct key strand_rows[] = {
    {"strands", .form = "array",
     .doc = "Explicit strands, as an array of shape (strands, points, 3) in metres in the object's "
            "frame. Each strand starts at its root."},
    {"width", KEY_NUMBER(groom, width, 1e-9, GROOM_WIDEST), .initial = {0.001},
     .flags = KEY_BY_RULE, .form = "number | array",
     .doc = "A strand's width at the root, in metres. With `strands`, it may be an array of shape "
            "(strands, points)."},
    {"tip_width", KEY_NUMBER(groom, tip_width, 0, GROOM_WIDEST), .fallback = "a fifth of `width`",
     .doc = "A strand's width at the tip, in metres."},
    {"color", KEY_COLOR(groom, color), .initial = {0.13, 0.06, 0.025}, .fallback = "brown",
     .doc = "The sRGB colour of the strands."},
};
static const struct keys strand_keys = {KEYS("strands", groom, strand_rows)};

static const struct key rows[] = {
    {KEY_WITH(strand_keys)},
    {"count", KEY_NUMBER(groom, count, 1, INT32_MAX), .initial = {10000},
     .doc = "The number of strands to grow evenly over the surface, instead of giving `strands`."},
    {"seed", KEY_NUMBER(groom, seed, 0, INT32_MAX), .doc = "The random seed for grown strands."},
    {"length", KEY_NUMBER(groom, length, 1e-6, GROOM_WIDEST), .initial = {0.05},
     .doc = "The length of a grown strand, in metres."},
    {"segments", KEY_NUMBER(groom, segments, 1, 1000), .initial = {3},
     .doc = "The number of segments in a grown strand."},
    {"droop", KEY_NUMBER(groom, droop, 0, 1), .initial = {0.3},
     .doc = "How far grown strands bend towards the object's −Z."},
    {"frizz", KEY_NUMBER(groom, frizz, 0, 1), .initial = {0.2},
     .doc = "How far grown strands bend at random."},
};
const struct keys groom_keys = {KEYS("groom", groom, rows)};

// `shape` gets the first two sides; a third, if `points`, must be 3.
static bool read_strand_array(const struct wire_frame *frame, const cJSON *json, bool points,
                              double shape[3], struct bytes *bytes, struct error *err)
{
    int type;
    shape[2] = 1;
    return json_keys(json, "attachment dtype shape", err) &&
           json_require(json, "dtype shape", err) &&
           json_choice(json, "dtype", "float32", &type, err) &&
           json_numbers(json, "shape", points ? 3 : 2, 1, 2.0 * GROOM_MAX_SEGMENTS, shape, err) &&
           attachment_read(frame, json, bytes, err) &&
           ((shape[2] == (points ? 3 : 1) && shape[1] >= 2 &&
             4 * floor(shape[0]) * floor(shape[1]) * shape[2] == (double)bytes->size) ||
            json_invalid(err, "'strands' is an array (strands, points, 3) with at least 2 points, "
                              "and 'width' a number or an array (strands, points)"));
}

static bool read_strands(const struct wire_frame *frame, const cJSON *json, struct groom *groom,
                         struct groom_arrays *arrays, struct error *err)
{
    const cJSON *width = json_get(json, "width");
    double shape[3], width_shape[3];
    if (!read_strand_array(frame, json_get(json, "strands"), true, shape, &arrays->points, err)) {
        return false;
    }
    groom->count = (uint32_t)shape[0];
    groom->segments = (uint32_t)shape[1] - 1;
    return !cJSON_IsObject(width) ||
           (read_strand_array(frame, width, false, width_shape, &arrays->widths, err) &&
            ((width_shape[0] == shape[0] && width_shape[1] == shape[1] &&
              !json_get(json, "tip_width")) ||
             json_invalid(err, "an array of 'width' has a number for each point of "
                               "'strands', and goes without 'tip_width'")));
}

bool read_groom(const struct wire_frame *frame, const cJSON *json, struct groom *groom,
                struct groom_arrays *arrays, struct error *err)
{
    bool given = json_get(json, "strands");
    const struct keys *keys = given ? &strand_keys : &groom_keys;
    keys_default(keys, groom);
    if (!keys_parse(keys, json, groom, err) ||
        (given && !read_strands(frame, json, groom, arrays, err)) ||
        (!arrays->widths.data &&
         !json_number(json, "width", 1e-9, GROOM_WIDEST, &groom->width, err))) {
        return false;
    }
    if (!json_get(json, "tip_width")) {
        groom->tip_width = groom->width / 5;
    }
    return (uint64_t)groom->count * groom->segments <= GROOM_MAX_SEGMENTS ||
           error_fail(err, ERROR_LIMIT_EXCEEDED, "a groom has at most %d segments",
                      GROOM_MAX_SEGMENTS);
}
