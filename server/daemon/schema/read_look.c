#include "daemon/schema/read_look.h"

#include <sodium.h>

#include "core/base/srgb.h"
#include "core/base/words.h"

bool read_floats(const cJSON *json, const char *key, int count, double low, double high, float *out,
                 struct error *err)
{
    double values[4] = {0};
    if (!json_get(json, key)) {
        return true;
    }
    bool ok = count == 1 ? json_number(json, key, low, high, values, err)
                         : json_numbers(json, key, count, low, high, values, err);
    for (int i = 0; i < count; i++) {
        out[i] = (float)values[i];
    }
    return ok;
}

float read_as_linear(float srgb)
{
    return (float)srgb_to_linear(srgb);
}

float read_as_radians(float degrees)
{
    return degrees * (float)(M_PI / 180);
}

bool read_color(const cJSON *json, const char *key, float out[3], struct error *err)
{
    bool ok = read_floats(json, key, 3, 0, 1, out, err);
    for (int i = 0; i < 3 && json_get(json, key); i++) {
        out[i] = read_as_linear(out[i]);
    }
    return ok;
}

bool read_asset(const cJSON *json, const char *key, struct asset_ref *out, struct error *err)
{
    const cJSON *hash = json_get(json, key);
    size_t size = 0;
    if (!hash) {
        return true;
    }
    out->given = cJSON_IsString(hash) &&
                 sodium_hex2bin(out->hash.bytes, sizeof out->hash, hash->valuestring,
                                strlen(hash->valuestring), NULL, &size, NULL) == 0 &&
                 size == sizeof out->hash;
    return out->given || json_expected(hash, key, "the hash of an upload", err);
}

static bool read_repeat(const cJSON *json, float repeat[2], struct error *err)
{
    bool both = cJSON_IsArray(json_get(json, "texture_repeat"));
    bool ok = read_floats(json, "texture_repeat", both ? 2 : 1, -1e6, 1e6, repeat, err);
    repeat[1] = both ? repeat[1] : repeat[0];
    return ok;
}

static bool read_override(const cJSON *json, struct material_override *override, struct error *err)
{
    return read_color(json, "color", override->color, err) &&
           read_floats(json, "emissive", 3, 0, 1e6, override->emissive, err) &&
           read_floats(json, "roughness", 1, 0, 1, &override->roughness, err) &&
           read_floats(json, "metalness", 1, 0, 1, &override->metalness, err) &&
           read_floats(json, "opacity", 1, 0, 1, &override->opacity, err) &&
           read_repeat(json, override->repeat, err);
}

static bool read_animation(const cJSON *json, struct object_spec *spec, struct error *err)
{
    struct playback *playback = &spec->look.playback;
    const cJSON *given = json_get(json, "animation");
    const char *key = "animation";
    if (cJSON_IsObject(given)) {
        if (!json_keys(given, "clip speed offset_s loop", err) ||
            !json_require(given, "clip", err) ||
            !json_number(given, "speed", -1e6, 1e6, &playback->speed, err) ||
            !json_number(given, "offset_s", -LIMIT_TIME, LIMIT_TIME, &playback->offset, err) ||
            !json_bool(given, "loop", &playback->loop, err)) {
            return false;
        }
        json = given;
        key = "clip";
    }
    int index = -1;
    spec->clip_name = cJSON_GetStringValue(json_get(json, key));
    bool ok = spec->clip_name || json_int(json, key, 0, INT32_MAX, &index, err);
    playback->clip = index < 0 ? POSE_REST : (uint32_t)index;
    return ok;
}

static bool read_motion(const cJSON *json, struct motion *motion, struct error *err)
{
    const double most = LIMIT_COORDINATE;
    bool ok = read_floats(json, "velocity", 3, -most, most, motion->velocity, err) &&
              read_floats(json, "angular_velocity_deg", 3, -most, most, motion->spin, err);
    for (int i = 0; i < 3; i++) {
        motion->spin[i] = read_as_radians(motion->spin[i]);
    }
    return ok;
}

static bool read_keypoint(const cJSON *member, struct keypoint *keypoint, const char **link,
                          struct error *err)
{
    size_t length = strlen(member->string);
    if (length > LIMIT_KEYPOINT_NAME_BYTES) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED, "the name '%s' is over %d bytes",
                          member->string, LIMIT_KEYPOINT_NAME_BYTES);
    }
    memcpy(keypoint->name, member->string, length);
    double point[3] = {0};
    const double most = LIMIT_COORDINATE;
    bool ok = cJSON_IsObject(member)
                  ? json_keys(member, "link position", err) && json_require(member, "link", err) &&
                        json_name(member, "link", link, err) &&
                        json_numbers(member, "position", 3, -most, most, point, err)
                  : json_numbers_value(member, member->string, 3, -most, most, point, err);
    if (!ok && cJSON_IsObject(member)) {
        error_prefix(err, "'%s'", member->string);
    }
    keypoint->point = vec3_from_doubles(point);
    return ok;
}

static bool read_keypoints(const cJSON *json, struct object_spec *spec, struct error *err)
{
    const cJSON *given = NULL, *member;
    if (!json_map(json, "keypoints", LIMIT_KEYPOINTS, &given, err)) {
        return false;
    }
    if (given) {
        size_t count = (size_t)cJSON_GetArraySize(given);
        spec->keypoints = memory_zeroed(count, sizeof *spec->keypoints);
        spec->keypoint_links = memory_zeroed(count, sizeof *spec->keypoint_links);
    }
    cJSON_ArrayForEach (member, given) {
        uint32_t i = spec->keypoint_count++;
        if (!read_keypoint(member, &spec->keypoints[i], &spec->keypoint_links[i], err)) {
            error_prefix(err, "keypoints");
            free(spec->keypoints);
            free(spec->keypoint_links);
            spec->keypoints = NULL;
            spec->keypoint_links = NULL;
            return false;
        }
    }
    return true;
}

bool read_look(const cJSON *json, struct object_spec *spec, struct error *err)
{
    struct look *look = &spec->look;
    bool two_sided = false;
    int through = 0;
    if (!read_override(json, &look->override, err) ||
        !json_name(json, "label", &spec->label, err) ||
        !json_bool(json, "visible", &look->visible, err) ||
        !json_bool(json, "double_sided", &two_sided, err) ||
        !json_choice(json, "glass", "stop through", &through, err) ||
        !read_asset(json, "texture", &look->texture, err) || !read_animation(json, spec, err) ||
        !read_motion(json, &look->motion, err) || !read_keypoints(json, spec, err)) {
        return false;
    }
    spec->portal_keys = json_get(json, "surface");
    look->see_through = through;
    look->sides = !json_get(json, "double_sided") ? SIDES_DEFAULT
                  : two_sided                     ? SIDES_TWO
                                                  : SIDES_ONE;
    const cJSON *member;
    cJSON_ArrayForEach (member, json) {
        int key = words_find(LOOK_KEYS, member->string);
        // Null restores a default, but a hidden object must not show itself by accident.
        bool counts = key >= 0 && !(cJSON_IsNull(member) && FIELD_COLOR << key == FIELD_VISIBLE);
        spec->given |= counts ? FIELD_COLOR << key : 0;
    }
    return true;
}

bool read_names(const cJSON *json, const char *key, struct name_list *names, struct error *err)
{
    const cJSON *list = NULL, *item;
    if (!json_list(json, key, LIMIT_SURFACE_NAMES, &list, err)) {
        return false;
    }
    if (json_mentions(json, key)) {
        name_list_assign(names, &(struct name_list){0});
    }
    cJSON_ArrayForEach (item, list) {
        const char *name = NULL;
        if (!json_name_value(item, key, &name, err)) {
            return false;
        }
        name_list_add(names, name);
    }
    return true;
}
