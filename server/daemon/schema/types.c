#include "daemon/schema/types.h"

#include <sodium.h>

#include "core/base/srgb.h"
#include "daemon/schema/export.h"

enum { NEARBY_FLOATS = 16 };

static bool read_converted(const struct key *key, const cJSON *value, float member[3],
                           float (*convert)(float), struct error *err)
{
    bool ok = key_number.read(key, value, member, err);
    for (int i = 0; i < 3; i++) {
        member[i] = convert(member[i]);
    }
    return ok;
}

// The float nearest to `guess` that `convert` turns into `value`, so that saving keeps every bit.
static float preimage(float value, double guess, float (*convert)(float))
{
    float below = (float)guess, above = below;
    for (int i = 0; i < NEARBY_FLOATS && convert(below) != value; i++) {
        if (convert(above) == value) {
            return above;
        }
        below = nextafterf(below, -INFINITY);
        above = nextafterf(above, INFINITY);
    }
    return convert(below) == value ? below : (float)guess;
}

static float to_linear(float srgb)
{
    return (float)srgb_to_linear(srgb);
}

static bool read_color(const struct key *key, const cJSON *value, void *member, struct error *err)
{
    return read_converted(key, value, member, to_linear, err);
}

static void write_color(const struct key *key, const void *member, const struct key_output *out)
{
    const float *linear = member;
    float given[3];
    for (int i = 0; i < 3; i++) {
        given[i] = preimage(linear[i], srgb_from_linear(linear[i]), to_linear);
    }
    json_put_floats(out->json, key->name, given, 3);
}

const struct key_type key_color = {"numbers", .read = read_color, .write = write_color};

static float to_radians(float degrees)
{
    return degrees * (float)(M_PI / 180);
}

static bool read_spin(const struct key *key, const cJSON *value, void *member, struct error *err)
{
    return read_converted(key, value, member, to_radians, err);
}

static void write_spin(const struct key *key, const void *member, const struct key_output *out)
{
    const float *radians = member;
    float given[3];
    for (int i = 0; i < 3; i++) {
        given[i] = preimage(radians[i], radians[i] / to_radians(1), to_radians);
    }
    json_put_floats(out->json, key->name, given, 3);
}

const struct key_type key_spin = {"numbers", .read = read_spin, .write = write_spin};

static bool read_names(const struct key *key, const cJSON *list, void *member, struct error *err)
{
    const cJSON *item;
    if (!json_list_value(list, key->name, key->most, err)) {
        return false;
    }
    cJSON_ArrayForEach (item, list) {
        const char *name = NULL;
        if (!json_name_value(item, key->name, &name, err)) {
            return false;
        }
        name_list_add(member, name);
    }
    return true;
}

static void write_names(const struct key *key, const void *member, const struct key_output *out)
{
    json_open_list(out->json, key->name);
    NAME_LIST_EACH (*(const struct name_list *)member, name) {
        json_put_text(out->json, NULL, name);
    }
    json_close_list(out->json);
}

static void finish_names(void *member)
{
    name_list_assign(member, &(struct name_list){0});
}

const struct key_type key_names = {"list[name]", read_names, write_names, .finish = finish_names};

static bool read_asset(const struct key *key, const cJSON *hash, void *member, struct error *err)
{
    struct asset_ref *out = member;
    size_t size = 0;
    out->given = cJSON_IsString(hash) &&
                 sodium_hex2bin(out->hash.bytes, sizeof out->hash, hash->valuestring,
                                strlen(hash->valuestring), NULL, &size, NULL) == 0 &&
                 size == sizeof out->hash;
    return out->given || json_expected(hash, key->name, "the hash of an upload", err);
}

static void write_asset(const struct key *key, const void *member, const struct key_output *out)
{
    export_asset(out->context, key->name, ((const struct asset_ref *)member)->asset);
}

const struct key_type key_asset = {"path", .read = read_asset, .write = write_asset};
