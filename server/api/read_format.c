#include "api/read_format.h"

#include "base/words.h"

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
        bool wanted = format->passes >> pass & 1;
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
        if (format->encodings[pass] == ENCODING_JPEG && pass != PASS_RGB) {
            return json_invalid(err,
                                "JPEG would blend the labels of '%s'; for rgb alone, give "
                                "'encoding' as {\"rgb\": \"jpeg\"}",
                                name.text);
        }
    }
    return true;
}

bool read_format(const cJSON *json, struct output_format *format, struct error *err)
{
    *format = (struct output_format){.passes = 1 << PASS_RGB | 1 << PASS_DEPTH | 1 << PASS_INSTANCE,
                                     .jpeg_quality = 95,
                                     .depth_unit = 0.001};
    int compression = -1;
    if (!json_choice_set(json, "passes", PASS_NAMES, &format->passes, err)) {
        return false;
    }
    if (format->passes == 0) {
        return json_invalid(err, "'passes' must name at least one pass");
    }
    if (!read_encodings(json, format, err) ||
        !json_int(json, "jpeg_quality", 1, 100, &format->jpeg_quality, err) ||
        !json_number(json, "depth_unit", 1e-9, 1e6, &format->depth_unit, err) ||
        !json_choice(json, "compression", "zstd", &compression, err)) {
        return false;
    }
    if (json_get(json, "jpeg_quality") && format->encodings[PASS_RGB] != ENCODING_JPEG) {
        return json_invalid(err, "'jpeg_quality' needs rgb to be encoded as jpeg");
    }
    if (json_get(json, "depth_unit") && format->encodings[PASS_DEPTH] != ENCODING_PNG) {
        return json_invalid(err, "'depth_unit' needs depth to be encoded as png");
    }
    for (int pass = 0; compression >= 0 && pass < PASS_COUNT; pass++) {
        if (format->encodings[pass] == ENCODING_RAW) {
            format->encodings[pass] = ENCODING_ZSTD;
        }
    }
    return true;
}
