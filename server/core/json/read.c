#include "core/json/read.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/words.h"
#include "proto/limits.h"

struct phrase {
    char text[128];
};

static struct phrase describe(const cJSON *value)
{
    struct phrase phrase;
    if (cJSON_IsNumber(value)) {
        snprintf(phrase.text, sizeof phrase.text, "%.15g", value->valuedouble);
    } else if (cJSON_IsString(value)) {
        snprintf(phrase.text, sizeof phrase.text, "'%.80s'", value->valuestring);
    } else if (cJSON_IsArray(value)) {
        snprintf(phrase.text, sizeof phrase.text, "a list of %d", cJSON_GetArraySize(value));
    } else {
        snprintf(phrase.text, sizeof phrase.text, "%s",
                 cJSON_IsObject(value)  ? "an object"
                 : cJSON_IsTrue(value)  ? "true"
                 : cJSON_IsFalse(value) ? "false"
                                        : "null");
    }
    return phrase;
}

const cJSON *json_member(const cJSON *object, const char *key)
{
    // cJSON_IsObject would be a call into the library, for every key that is looked for.
    const cJSON *member = object && (object->type & cJSON_Object) ? object->child : NULL;
    while (member && (member->string[0] != key[0] || strcmp(member->string, key) != 0)) {
        member = member->next;
    }
    return member;
}

const cJSON *json_get(const cJSON *object, const char *key)
{
    const cJSON *value = json_member(object, key);
    return value && !cJSON_IsNull(value) ? value : NULL;
}

bool json_expected(const cJSON *value, const char *key, const char *expected, struct error *err)
{
    return json_invalid(err, "'%s' must be %s, not %s", key, expected, describe(value).text);
}

bool json_keys(const cJSON *object, const char *known, struct error *err)
{
    if (!cJSON_IsObject(object)) {
        return json_invalid(err, "expected an object with keys, not %s", describe(object).text);
    }
    const cJSON *member;
    cJSON_ArrayForEach (member, object) {
        const char *key = member->string;
        if (words_find(known, key) >= 0) {
            continue;
        }
        if (!*known) {
            return json_invalid(err, "unknown key '%.80s'; this takes none", key);
        }
        if (strcmp(key, "rotation") == 0 && words_find(known, "rpy_deg") >= 0) {
            return json_invalid(err, "unknown key 'rotation'; say which kind it is: 'quat_xyzw', "
                                     "'quat_wxyz' or 'rpy_deg'");
        }
        return json_invalid(err, "unknown key '%.80s'; the nearest known one is '%s'", key,
                            words_nearest(known, key).text);
    }
    return true;
}

bool json_require(const cJSON *object, const char *keys, struct error *err)
{
    struct word key;
    for (int i = 0; key = words_at(keys, i), key.text[0]; i++) {
        if (!json_get(object, key.text)) {
            return json_invalid(err, "'%s' is required", key.text);
        }
    }
    return true;
}

bool json_exclusive(const cJSON *object, const char *keys, struct error *err)
{
    const char *first = NULL;
    const cJSON *member;
    cJSON_ArrayForEach (member, object) {
        if (cJSON_IsNull(member) || words_find(keys, member->string) < 0) {
            continue;
        }
        if (first) {
            return json_invalid(err, "give '%s' or '%s', not both", first, member->string);
        }
        first = member->string;
    }
    return true;
}

bool json_bool(const cJSON *object, const char *key, bool *out, struct error *err)
{
    const cJSON *value = json_get(object, key);
    if (value && !cJSON_IsBool(value)) {
        return json_expected(value, key, "true or false", err);
    }
    *out = value ? cJSON_IsTrue(value) : *out;
    return true;
}

static bool read_number(const cJSON *value, const char *key, const char *kind, bool whole,
                        double low, double high, double *out, struct error *err)
{
    if (!value) {
        return true;
    }
    double number = value->valuedouble;
    if (!cJSON_IsNumber(value) || number < low || number > high ||
        (whole && number != floor(number))) {
        return json_invalid(err, "'%s' must be %s from %.10g to %.10g, not %s", key, kind, low,
                            high, describe(value).text);
    }
    *out = number;
    return true;
}

bool json_number_value(const cJSON *value, const char *key, bool whole, double low, double high,
                       double *out, struct error *err)
{
    return read_number(value, key, whole ? "a whole number" : "a number", whole, low, high, out,
                       err);
}

bool json_number(const cJSON *object, const char *key, double low, double high, double *out,
                 struct error *err)
{
    return json_number_value(json_get(object, key), key, false, low, high, out, err);
}

bool json_int(const cJSON *object, const char *key, int low, int high, int *out, struct error *err)
{
    double number = *out;
    bool ok = json_number_value(json_get(object, key), key, true, low, high, &number, err);
    *out = (int)number;
    return ok;
}

bool json_serial(const cJSON *object, const char *key, uint64_t *out, struct error *err)
{
    double number = (double)*out;
    bool ok = json_number_value(json_get(object, key), key, true, 0, JSON_MAX_WHOLE, &number, err);
    *out = (uint64_t)number;
    return ok;
}

bool json_numbers_value(const cJSON *list, const char *key, int count, double low, double high,
                        double *out, struct error *err)
{
    if (!cJSON_IsArray(list) || cJSON_GetArraySize(list) != count) {
        return json_invalid(err, "'%s' must be a list of %d numbers, not %s", key, count,
                            describe(list).text);
    }
    const cJSON *item;
    cJSON_ArrayForEach (item, list) {
        if (!read_number(item, key, "numbers", false, low, high, out++, err)) {
            return false;
        }
    }
    return true;
}

bool json_numbers(const cJSON *object, const char *key, int count, double low, double high,
                  double *out, struct error *err)
{
    const cJSON *list = json_get(object, key);
    return !list || json_numbers_value(list, key, count, low, high, out, err);
}

bool json_matrix(const cJSON *object, const char *key, int side, double *out, struct error *err)
{
    const cJSON *rows = json_get(object, key), *row;
    bool square = !rows || (cJSON_IsArray(rows) && cJSON_GetArraySize(rows) == side);
    cJSON_ArrayForEach (row, rows) {
        square = square && cJSON_IsArray(row) && cJSON_GetArraySize(row) == side;
    }
    if (!square) {
        return json_invalid(err, "'%s' must be %d rows of %d numbers", key, side, side);
    }
    cJSON_ArrayForEach (row, rows) {
        if (!json_numbers_value(row, key, side, -LIMIT_COORDINATE, LIMIT_COORDINATE, out, err)) {
            return false;
        }
        out += side;
    }
    return true;
}

bool json_check_name(const char *name, const char *key, struct error *err)
{
    size_t length = strlen(name);
    if (length == 0 || length > LIMIT_NAME_BYTES) {
        return json_invalid(err, "'%s' must be 1 to %d bytes long, not %zu", key, LIMIT_NAME_BYTES,
                            length);
    }
    for (const char *c = name; *c; c++) {
        if ((uint8_t)*c < ' ' || *c == 127) {
            return json_invalid(err, "'%s' must not hold control characters, as '%s' does", key,
                                name);
        }
    }
    return true;
}

bool json_name_value(const cJSON *value, const char *key, const char **out, struct error *err)
{
    if (!cJSON_IsString(value)) {
        return json_expected(value, key, "text", err);
    }
    *out = value->valuestring;
    return json_check_name(*out, key, err);
}

bool json_name(const cJSON *object, const char *key, const char **out, struct error *err)
{
    const cJSON *value = json_get(object, key);
    return !value || json_name_value(value, key, out, err);
}

bool json_choice_value(const cJSON *value, const char *key, const char *choices, int *out,
                       struct error *err)
{
    int index = cJSON_IsString(value) ? words_find(choices, value->valuestring) : -1;
    if (index < 0) {
        return json_expected(value, key, words_as_choice(choices).text, err);
    }
    *out = index;
    return true;
}

bool json_choice(const cJSON *object, const char *key, const char *choices, int *out,
                 struct error *err)
{
    const cJSON *value = json_get(object, key);
    return !value || json_choice_value(value, key, choices, out, err);
}

bool json_choice_set_value(const cJSON *list, const char *key, const char *choices, unsigned *out,
                           struct error *err)
{
    const cJSON *item;
    if (!json_list_value(list, key, 256, err)) {
        return false;
    }
    *out = 0;
    cJSON_ArrayForEach (item, list) {
        int index = 0;
        if (!json_choice_value(item, key, choices, &index, err)) {
            return false;
        }
        *out |= 1u << index;
    }
    return true;
}

bool json_choice_set(const cJSON *object, const char *key, const char *choices, unsigned *out,
                     struct error *err)
{
    const cJSON *list = json_get(object, key);
    return !list || json_choice_set_value(list, key, choices, out, err);
}

static bool check_count(const cJSON *value, const char *key, int most, struct error *err)
{
    int count = cJSON_GetArraySize(value);
    return count <= most || error_fail(err, ERROR_LIMIT_EXCEEDED,
                                       "'%s' has %d entries; the limit is %d", key, count, most);
}

bool json_list_value(const cJSON *value, const char *key, int most, struct error *err)
{
    return cJSON_IsArray(value) ? check_count(value, key, most, err)
                                : json_expected(value, key, "a list", err);
}

bool json_list(const cJSON *object, const char *key, int most, const cJSON **out, struct error *err)
{
    const cJSON *value = json_get(object, key);
    *out = value ? value : *out;
    return !value || json_list_value(value, key, most, err);
}

bool json_map(const cJSON *object, const char *key, int most, const cJSON **out, struct error *err)
{
    const cJSON *value = json_get(object, key), *member;
    if (!value) {
        return true;
    }
    if (!cJSON_IsObject(value)) {
        return json_expected(value, key, "an object keyed by name", err);
    }
    cJSON_ArrayForEach (member, value) {
        if (!json_check_name(member->string, "name", err)) {
            return error_fail_in(err, "%s", key);
        }
    }
    *out = value;
    return check_count(value, key, most, err);
}
