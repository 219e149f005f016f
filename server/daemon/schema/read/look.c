#include "daemon/schema/read.h"

static const struct key material_rows[] = {
    {"color", KEY_COLOR(material_override, color), .fallback = "",
     .doc = "An sRGB colour that replaces the model's base colours and their textures. If "
            "`texture` is given too, it tints that texture."},
    {"emissive", KEY_NUMBER(material_override, emissive, 0, 1e6),
     .doc = "The light that the surface emits, as linear RGB. It illuminates other objects only in "
            "[photo quality](photo.md) or with `indirect_light`."},
    {"roughness", KEY_NUMBER(material_override, roughness, 0, 1),
     .doc = "From glossy (0) to matt (1). It replaces the material's roughness factor and map."},
    {"metalness", KEY_NUMBER(material_override, metalness, 0, 1),
     .doc = "From non-metal (0) to bare metal (1). It replaces the material's metalness factor and "
            "map."},
    {"opacity", KEY_NUMBER(material_override, opacity, 0, 1),
     .doc = "Below 1, the object is transparent (alpha blended)."},
    {"transmission", KEY_NUMBER(material_override, transmission, 0, 1),
     .doc = "1 makes the object [glass](photo.md#glass) of its own colour, which is clear unless "
            "you also give `roughness` or `metalness`. Glass refracts in photo quality and is "
            "alpha blended otherwise."},
    {"ior", KEY_NUMBER(material_override, ior, 1, MODEL_MOST_IOR),
     .fallback = "the model's, or 1.5",
     .doc = "The index of refraction, which also sets the strength of reflections. Only photo "
            "quality uses it."},
    {"texture_repeat", KEY_NUMBER(material_override, repeat, -1e6, 1e6), .flags = KEY_ONE_FOR_ALL,
     .doc = "How many times `texture` repeats along u and v."},
    {"casts_shadows", KEY_BOOL(material_override, casts_shadows),
     .doc = "False stops the object from casting shadows."},
    {KEY_PART(material_override, classic, classic_material_keys)},
};
static const struct keys material_keys = {KEYS("material", material_override, material_rows),
                                          .defaults = &override_none,
                                          .flags = KEY_SPARSE | KEY_NULL_RESETS};

static void write_clip(const struct key *key, const void *member, const struct key_output *out)
{
    if (*(const uint32_t *)member == POSE_ALL_CLIPS) {
        json_put_text(out->json, key->name, "all");
    } else {
        key_number.write(key, member, out);
    }
}

static const struct key_type key_clip = {"text | whole", .write = write_clip};

static const struct key playback_rows[] = {
    {"clip", KEY_AT(playback, clip, &key_clip), KEY_RANGE(0, INT32_MAX), .initial = {POSE_REST},
     .flags = KEY_REQUIRED,
     .doc = "A clip's name, or its index from 0. `all` plays every clip at once, unless a clip has "
            "that name."},
    {"speed", KEY_NUMBER(playback, speed, -1e6, 1e6), .initial = {1},
     .doc = "The playback speed. The clip is sampled at `offset_s + speed × time`."},
    {"offset_s", KEY_NUMBER(playback, offset, -LIMIT_TIME, LIMIT_TIME),
     .doc = "The position in the clip, in seconds, when the world's time is 0."},
    {"loop", KEY_BOOL(playback, loop), .initial = {true},
     .doc = "Whether the clip repeats. With false, it holds its first pose before the start and "
            "its last pose after the end."},
};
static const struct keys playback_keys = {KEYS("animation", playback, playback_rows)};

static void write_playback(const struct key *key, const void *member, const struct key_output *out)
{
    if (((const struct playback *)member)->clip != POSE_REST) {
        key_struct.write(key, member, out);
    }
}

static const struct key_type key_playback = {"text | whole | keys", .write = write_playback,
                                             .nests = true};

bool read_animation(const cJSON *json, struct object_spec *spec, struct error *err)
{
    struct playback *playback = &spec->look.playback;
    const cJSON *given = json_get(json, "animation");
    bool detailed = cJSON_IsObject(given);
    if (detailed && !keys_parse(&playback_keys, given, playback, err)) {
        return false;
    }
    const cJSON *clip = detailed ? json_get(given, "clip") : given;
    double index = POSE_REST;
    spec->clip_name = cJSON_GetStringValue(clip);
    bool ok = spec->clip_name || json_number_value(clip, detailed ? "clip" : "animation", true, 0,
                                                   INT32_MAX, &index, err);
    playback->clip = (uint32_t)index;
    return ok;
}

static const struct key look_rows[] = {
    {KEY_PART(look, override, material_keys)},
    {"texture", KEY_AT(look, texture, &key_asset), .form = "path | array | keys",
     .keys = &texture_keys,
     .doc = "A colour texture for the mesh's first UV set: a file, or a `uint8` array (H,W), "
            "(H,W,3) or (H,W,4). The surface is cut out where alpha is below 0.5. An object of "
            "keys gives a [complete material](procedural.md#materials) instead."},
    {"animation", KEY_AT(look, playback, &key_playback), KEY_RANGE(0, INT32_MAX),
     .keys = &playback_keys, .flags = KEY_NULL_RESETS, .fallback = "the rest pose",
     .doc = "The [animation clip](animation.md#animation) that the model plays."},
    {"velocity", KEY_VECTOR(look, motion.velocity), .flags = KEY_NULL_RESETS,
     .doc = "The velocity in metres per second. It is used only for [motion "
            "blur](rendering.md#motion-blur)."},
    {"angular_velocity_deg", KEY_AT(look, motion.spin, &key_spin), KEY_COORDINATES,
     .flags = KEY_NULL_RESETS,
     .doc = "The angular velocity in degrees per second. It is used only for motion blur."},
    // Null does not reset it: a hidden object must not show itself by accident.
    {"visible", KEY_BOOL(look, visible), .initial = {true},
     .doc = "False hides the object from every pass."},
    {"double_sided", KEY_BOOL(look, sides), .low = SIDES_ONE, .flags = KEY_NULL_RESETS,
     .fallback = "",
     .doc = "Whether back faces are drawn. Null restores the default of the model or shape."},
    {"glass", KEY_CHOICE(look, see_through, "stop through"), .flags = KEY_NULL_RESETS,
     .doc = "Whether the label passes report a transparent surface (`stop`) or what is behind it "
            "(`through`)."},
};
const struct keys look_keys = {KEYS("look", look, look_rows), .flags = KEY_SPARSE};
_Static_assert(sizeof(struct look) <= MEMBERS_BYTES, "a change to it is a struct members");

struct linked_point {
    const char *link;
    struct vec3 position;
};

static const struct key keypoint_rows[] = {
    {"link", KEY_AT(linked_point, link, &key_name), .flags = KEY_REQUIRED,
     .doc = "The name of the robot link that the point is attached to."},
    {"position", KEY_VECTOR(linked_point, position), .doc = "The point in that link's frame."},
};
const struct keys keypoint_keys = {KEYS("keypoint", linked_point, keypoint_rows)};

static bool read_keypoint(const cJSON *member, struct keypoint *keypoint, const char **link,
                          struct error *err)
{
    size_t length = strlen(member->string);
    if (length > LIMIT_KEYPOINT_NAME_BYTES) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED, "the name '%s' is over %d bytes",
                          member->string, LIMIT_KEYPOINT_NAME_BYTES);
    }
    memcpy(keypoint->name, member->string, length);
    if (!cJSON_IsObject(member)) {
        struct key point = {member->string, KEY_VECTOR(keypoint, point)};
        return key_number.read(&point, member, &keypoint->point, err);
    }
    struct linked_point given = {0};
    if (!keys_parse(&keypoint_keys, member, &given, err)) {
        return error_fail_in(err, "'%s'", member->string);
    }
    *link = given.link;
    keypoint->point = given.position;
    return true;
}

bool read_keypoints(const cJSON *json, struct object_spec *spec, struct error *err)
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
            return error_fail_in(err, "keypoints");
        }
    }
    return true;
}
