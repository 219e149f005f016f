#include "daemon/schema/read_format.h"

#include "core/base/words.h"
#include "daemon/schema/read_noise.h"

static bool read_encodings(const cJSON *json, struct output_format *format, struct error *err)
{
    const cJSON *given = json_get(json, "encoding");
    bool by_pass = cJSON_IsObject(given);
    if (by_pass && !json_keys(given, PASS_NAMES, err)) {
        error_prefix(err, "encoding");
        return false;
    }
    for (int pass = 0; given && pass < PASS_COUNT; pass++) {
        struct word name = words_at(PASS_NAMES, pass);
        const cJSON *choice = by_pass ? json_get(given, name.text) : given;
        bool wanted = pass_is_in(format->passes, pass);
        if (!choice || (!wanted && !by_pass)) {
            continue;
        }
        if (!wanted) {
            return json_invalid(err, "'encoding' names '%s', which is not among the passes",
                                name.text);
        }
        if (!json_choice_value(choice, "encoding", "raw png jpeg", &format->encodings[pass], err)) {
            return false;
        }
        if (format->encodings[pass] == ENCODING_JPEG && !pass_is_in(PASSES_PICTURE, pass)) {
            return json_invalid(err,
                                "JPEG would blend the labels of '%s'; for rgb alone, give "
                                "'encoding' as {\"rgb\": \"jpeg\"}",
                                name.text);
        }
        if (format->encodings[pass] == ENCODING_PNG && !pass_has_png(pass)) {
            if (by_pass) {
                return json_invalid(
                    err, "a PNG cannot hold the floats of '%s'; take it raw, or with zstd",
                    name.text);
            }
            format->encodings[pass] = ENCODING_RAW;
        }
    }
    return true;
}

static bool any_encoded(const struct output_format *format, unsigned passes, int encoding)
{
    bool any = false;
    for (int pass = 0; pass < PASS_COUNT; pass++) {
        any |= pass_is_in(passes, pass) && format->encodings[pass] == encoding;
    }
    return any;
}

static bool read_truth(const cJSON *json, struct output_format *format, struct error *err)
{
    if (!json_choice(json, "object_info", OBJECT_INFO_NAMES, &format->object_info, err) ||
        !json_choice_set(json, "object_masks", MASK_FORM_NAMES, &format->mask_forms, err) ||
        !json_bool(json, "only_labelled", &format->only_labelled, err) ||
        !read_noise(json, &format->noise, err)) {
        return false;
    }
    if (format->object_info == OBJECTS_NONE && (format->mask_forms || format->only_labelled)) {
        return json_invalid(err, "'object_masks' and 'only_labelled' need 'object_info'");
    }
    return !json_get(json, "noise") || (format->passes & PASSES_NOISY) ||
           json_invalid(err, "'noise' needs the pass 'rgb_noisy' or 'depth_noisy'");
}

// The other passes, and the truth, look a pixel's triangle up in the whole mesh.
static bool read_simplifying(const cJSON *json, struct output_format *format, struct error *err)
{
    const unsigned possible =
        PASSES_RASTERISED | PASSES_PICTURE | 1u << PASS_SEMANTIC | 1u << PASS_PART;
    return json_number(json, "simplify_px", 0, 1000, &format->simplify_px, err) &&
           (format->simplify_px == 0 ||
            (!(format->passes & ~possible) && format->object_info == OBJECTS_NONE) ||
            json_invalid(err,
                         "with 'simplify_px' there is no 'object_info', and the passes are rgb, "
                         "rgb_noisy, depth, instance, instance_color, semantic and part"));
}

bool read_format(const cJSON *json, struct output_format *format, struct error *err)
{
    *format = (struct output_format){.passes = 1 << PASS_RGB | 1 << PASS_DEPTH | 1 << PASS_INSTANCE,
                                     .jpeg_quality = 95,
                                     .object_info = OBJECTS_NONE,
                                     .noise = noise_defaults};
    int compression = -1;
    if (!json_choice_set(json, "passes", PASS_NAMES, &format->passes, err) ||
        !read_truth(json, format, err) || !read_simplifying(json, format, err)) {
        return false;
    }
    if (format->passes == 0 && format->object_info == OBJECTS_NONE) {
        return json_invalid(err, "'passes' must name at least one pass");
    }
    if (!read_encodings(json, format, err) ||
        !json_int(json, "jpeg_quality", 1, 100, &format->jpeg_quality, err) ||
        !json_number(json, "depth_unit", 1e-9, 1e6, &format->depth_unit, err) ||
        !json_choice(json, "compression", "zstd", &compression, err)) {
        return false;
    }
    if (json_get(json, "jpeg_quality") && !any_encoded(format, PASSES_PICTURE, ENCODING_JPEG)) {
        return json_invalid(err, "'jpeg_quality' needs rgb to be encoded as jpeg");
    }
    if (json_get(json, "depth_unit") && !any_encoded(format, PASSES_IN_METRES, ENCODING_PNG)) {
        return json_invalid(err, "'depth_unit' needs depth to be encoded as png");
    }
    for (int pass = 0; compression >= 0 && pass < PASS_COUNT; pass++) {
        if (format->encodings[pass] == ENCODING_RAW) {
            format->encodings[pass] = ENCODING_ZSTD;
        }
    }
    return true;
}
