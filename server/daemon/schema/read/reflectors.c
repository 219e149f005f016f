#include "daemon/schema/read.h"

#include "core/base/words.h"

// A bool that is the bit `high` of its member.
static bool read_option(const struct key *key, const cJSON *value, void *member, struct error *err)
{
    unsigned *options = member, on = 0, bit = (unsigned)key->high;
    bool ok = key_bool.read(key, value, &on, err);
    *options = on ? *options | bit : *options & ~bit;
    return ok;
}

static void write_option(const struct key *key, const void *member, const struct key_output *out)
{
    json_put_bool(out->json, key->name, *(const unsigned *)member & (unsigned)key->high);
}

static const struct key_type key_option = {"bool", .read = read_option, .write = write_option};
#define KEY_OPTION(bit) KEY_AT(reflector, options, &key_option), .high = (bit)

static const struct reflector defaults = {.options = REFLECT_SUN_SHADOW | REFLECT_ENVIRONMENT |
                                                     REFLECT_PARTICLES | REFLECT_SSAO,
                                          .count = 4,
                                          .polygon = {{-2, -2}, {2, -2}, {2, 2}, {-2, 2}}};

static const struct key rows[] = {
    {KEY_POSE(reflector, pose)},
    {"polygon", KEY_COORDINATES, .form = "list[list[number, 2], 3, None]",
     .most = LIMIT_REFLECTOR_POINTS, .fallback = "a 4 m square",
     .doc = "The reflector's outline, as points (x, y) in its plane. It is used only to test "
            "whether the reflector is in view."},
    {"smooth", .form = "bool", .fallback = "false",
     .doc = "True makes the outline a smooth curve through the polygon's points."},
    {"active", KEY_BOOL(reflector, active), .initial = {true},
     .doc = "Whether the reflector can be selected."},
    {"force_on", KEY_BOOL(reflector, force_on),
     .doc = "Whether the reflector is drawn when `reflections` is 1."},
    {"sun_shadow", KEY_OPTION(REFLECT_SUN_SHADOW),
     .doc = "Whether the reflection has shadows when `reflections` is 1."},
    {"environment", KEY_OPTION(REFLECT_ENVIRONMENT),
     .doc = "Whether the reflection includes the environment when `reflections` is 1."},
    {"particles", KEY_OPTION(REFLECT_PARTICLES),
     .doc = "Whether the reflection includes particles when `reflections` is 1."},
    {"ssao", KEY_OPTION(REFLECT_SSAO),
     .doc = "Whether the reflection has ambient occlusion when `reflections` is 1."},
    {"dynamic_lighting", KEY_OPTION(REFLECT_DYNAMIC_LIGHTING),
     .doc = "Whether the reflection includes the lights marked `dynamic` when `reflections` is 1."},
};
const struct keys reflector_keys = {KEYS("reflector", reflector, rows), .defaults = &defaults};

static bool read_polygon(const cJSON *json, struct reflector *reflector, struct error *err)
{
    const cJSON *list = NULL, *item;
    bool smooth = false;
    if (!json_list(json, "polygon", LIMIT_REFLECTOR_POINTS, &list, err) ||
        !json_bool(json, "smooth", &smooth, err)) {
        return false;
    }
    reflector->count = list ? 0 : reflector->count;
    cJSON_ArrayForEach (item, list) {
        if (!json_numbers_value(item, "polygon", 2, -LIMIT_COORDINATE, LIMIT_COORDINATE,
                                reflector->polygon[reflector->count++], err)) {
            return false;
        }
    }
    if (reflector->count < 3) {
        return json_invalid(err, "'polygon' must have at least 3 points");
    }
    if (smooth) {
        reflector_smooth(reflector);
    }
    return true;
}

bool read_reflectors(const cJSON *json, int which, struct scene *scene, struct error *err)
{
    struct word key = words_at(REFLECTOR_LIST_NAMES, which);
    const cJSON *given = NULL, *item;
    if (!json_list(json, key.text, LIMIT_REFLECTORS, &given, err)) {
        return false;
    }
    scene->has_reflectors[which] = json_member(json, key.text);
    if (!given) {
        return true;
    }
    struct reflector_list *list =
        memory_zeroed(1, sizeof *list + (size_t)cJSON_GetArraySize(given) * sizeof *list->items);
    scene->reflectors[which] = reflectors_hold(list);
    cJSON_ArrayForEach (item, given) {
        struct reflector *reflector = &list->items[list->count++];
        keys_default(&reflector_keys, reflector);
        if (!keys_parse(&reflector_keys, item, reflector, err) ||
            !read_polygon(item, reflector, err)) {
            return error_fail_in(err, "%s[%d]", key.text, list->count - 1);
        }
    }
    return true;
}
