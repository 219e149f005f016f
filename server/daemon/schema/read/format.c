#include "daemon/schema/read.h"

#include "core/base/words.h"

#define CHOSEN_ENCODINGS "raw png jpeg"

static const struct key format_rows[] = {
    {"passes", KEY_CHOICES(output_format, passes, PASS_NAMES), .form = "list[text]",
     .initial = {1 << PASS_RGB | 1 << PASS_DEPTH | 1 << PASS_INSTANCE},
     .doc = "The [passes](labels.md#passes) to render."},
    {"object_info", KEY_CHOICE(output_format, object_info, OBJECT_INFO_NAMES),
     .initial = {OBJECTS_NONE},
     .doc = "Fills `frame.objects` with [per-object ground truth](labels.md#per-object-truth)."},
    {"object_masks", KEY_CHOICES(output_format, mask_forms, MASK_FORM_NAMES),
     .form = "choice | list[choice]",
     .doc = "With `object_info`, the server also returns each object's mask in these formats."},
    {"only_labelled", KEY_BOOL(output_format, only_labelled),
     .doc = "Leaves objects without a label out of `frame.objects`."},
    {"noise", .form = "keys", .keys = &noise_keys,
     .doc = "Settings for [sensor noise](labels.md#sensor-noise). `capture_many` adds each item's "
            "index to the seed."},
    {"simplify_px", KEY_NUMBER(output_format, simplify_px, 0, 1000),
     .doc = "Renders simplified meshes ([levels of detail](performance.md#levels-of-detail)) with "
            "this error in pixels. Above 0, labels are not exact."},
    {"encoding", .form = "choice | map[choice]", .choices = CHOSEN_ENCODINGS, .fallback = "`raw`",
     .doc = "How the server encodes the passes. Give one encoding for all of them, or one for each "
            "pass: `{\"rgb\": \"jpeg\", \"depth\": \"png\"}`."},
    {"jpeg_quality", KEY_NUMBER(output_format, jpeg_quality, 1, 100), .initial = {95},
     .doc = "The quality of passes that are encoded as JPEG."},
    {"depth_unit", KEY_NUMBER(output_format, depth_unit, 1e-9, 1e6),
     .fallback = "0.001, or more if the values need it",
     .doc = "The length in metres of one step of a [depth PNG](labels.md#encoded-depth)."},
    {"compression", .form = "choice", .choices = "zstd",
     .doc = "Compresses raw passes losslessly for transfer."},
};
static const struct keys format_keys = {KEYS("format", output_format, format_rows)};

#define QUALITY_DOC                                                                               \
    "A [preset or individual effects](rendering.md#quality). Each effect that it sets overrides " \
    "the world's."

static const struct key capture_rows[] = {
    {.keys = &format_keys},
    {"quality", KEY_PRESET_OR_EFFECTS, .doc = QUALITY_DOC},
    {"at", .form = "state", .fallback = "the current state",
     .doc = "The state to render, from `world.hold()`."},
    {"flow_to", .form = "state", .fallback = "the current state",
     .doc = "The state that [flow](labels.md#flow) leads to."},
    {"flow_camera", .form = "cameras", .flags = KEY_CLIENT, .fallback = "the same camera",
     .doc = "The camera that flow leads to. With several cameras, give one for all of them or a "
            "list."},
    {"deadline_s", KEY_RANGE(0, LIMIT_DEADLINE), .form = "number",
     .doc = "The server abandons the request this many seconds after receiving it, and the call "
            "raises `DeadlineExceededError`."},
    {"timeout", KEY_RANGE(0, INFINITY), .form = "number", .flags = KEY_CLIENT,
     .fallback = "the client's timeout",
     .doc = "The client cancels the request after this many seconds and raises "
            "`RequestTimeoutError`."},
};
const struct keys capture_keys = {KEYS("capture", output_format, capture_rows)};

static const struct key score_rows[] = {
    {"priority", KEY_NUMBER(tier_inputs, priority, 0, 1),
     .doc = "The stream's importance. It is an input to the stream's [score](sharing.md#tiers)."},
    {"coverage", KEY_NUMBER(tier_inputs, coverage, 0, 1), .initial = {1},
     .doc = "The fraction of the viewer's screen that the stream covers. It is an input to the "
            "score."},
    {"facing", KEY_NUMBER(tier_inputs, facing, 0, 1), .initial = {1},
     .doc = "How directly the stream's display faces the viewer. It is an input to the score."},
    {"distance", KEY_NUMBER(tier_inputs, distance, 0, LIMIT_COORDINATE),
     .doc = "The distance in metres from the stream's display to the viewer. It is an input to the "
            "score."},
};
const struct keys score_keys = {KEYS("score", tier_inputs, score_rows)};

static const struct key stream_rows[] = {
    {.keys = &format_keys},
    {"quality", KEY_QUALITY(stream_options, quality), .doc = QUALITY_DOC},
    {"fps", KEY_NUMBER(stream_options, fps, 0.01, 1000), .initial = {30},
     .doc = "The frame rate, in frames per second."},
    {"adaptive", KEY_BOOL(stream_options, adaptive),
     .doc = "True lets the server reduce the stream's resolution, frame rate and effects to those "
            "of its tier."},
    {"on_change", KEY_BOOL(stream_options, on_change),
     .doc = "After the first frame, sends a frame only [when something in view has "
            "changed](outdoors.md#streaming-on-change)."},
    {"window", KEY_NUMBER(stream_options, window, 1, 16), .initial = {2},
     .doc = "The maximum number of frames that are sent but not yet acknowledged."},
    {KEY_PART(stream_options, inputs, score_keys)},
};
const struct keys stream_keys = {KEYS("stream", stream_options, stream_rows)};

static bool read_encodings(const cJSON *json, struct output_format *format, struct error *err)
{
    const cJSON *given = json_get(json, "encoding");
    bool by_pass = cJSON_IsObject(given);
    if (by_pass && !json_keys(given, PASS_NAMES, err)) {
        return error_fail_in(err, "encoding");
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
        if (!json_choice_value(choice, "encoding", CHOSEN_ENCODINGS, &format->encodings[pass],
                               err)) {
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

static bool check_truth(const cJSON *json, const struct output_format *format, struct error *err)
{
    if (format->object_info == OBJECTS_NONE && (format->mask_forms || format->only_labelled)) {
        return json_invalid(err, "'object_masks' and 'only_labelled' need 'object_info'");
    }
    return !json_get(json, "noise") || (format->passes & PASSES_NOISY) ||
           json_invalid(err, "'noise' needs the pass 'rgb_noisy' or 'depth_noisy'");
}

// The other passes, and the truth, look a pixel's triangle up in the whole mesh.
static bool check_simplifying(const struct output_format *format, struct error *err)
{
    const unsigned possible =
        PASSES_RASTERISED | PASSES_PICTURE | 1u << PASS_SEMANTIC | 1u << PASS_PART;
    return format->simplify_px == 0 ||
           (!(format->passes & ~possible) && format->object_info == OBJECTS_NONE) ||
           json_invalid(err,
                        "with 'simplify_px' there is no 'object_info', and the passes are rgb, "
                        "rgb_noisy, depth, instance, instance_color, semantic and part");
}

bool read_format(const cJSON *json, struct output_format *format, struct error *err)
{
    *format = (struct output_format){0};
    keys_default(&format_keys, format);
    int compression = -1;
    if (!keys_read(&format_keys, json, format, err) || !read_noise(json, &format->noise, err) ||
        !check_truth(json, format, err) || !check_simplifying(format, err)) {
        return false;
    }
    if (format->passes == 0 && format->object_info == OBJECTS_NONE) {
        return json_invalid(err, "'passes' must name at least one pass");
    }
    if (!read_encodings(json, format, err) ||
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
