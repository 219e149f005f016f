// The types of keys that any table may use.
#include <math.h>
#include <stdio.h>

#include "core/base/words.h"
#include "core/json/keys.h"

static bool read_bool(const struct key *key, const cJSON *value, void *member, struct error *err)
{
    if (!cJSON_IsBool(value)) {
        return json_expected(value, key->name, "true or false", err);
    }
    key_store(key, member, 0, key->low + cJSON_IsTrue(value));
    return true;
}

static void write_bool(const struct key *key, const void *member, const struct key_output *out)
{
    json_put_bool(out->json, key->name, key_load(key, member, 0) > key->low);
}

const struct key_type key_bool = {"bool", .read = read_bool, .write = write_bool};

static bool read_number(const struct key *key, const cJSON *value, void *member, struct error *err)
{
    int count = key_count(key);
    bool one = count == 1 || ((key->flags & KEY_ONE_FOR_ALL) && !cJSON_IsArray(value));
    double numbers[KEY_MOST_NUMBERS] = {0};
    if ((key->flags & KEY_HIGH_LIMITS) && cJSON_GetNumberValue(value) > key->high) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED, "'%s' is %.12g; the limit is %.12g", key->name,
                          value->valuedouble, key->high);
    }
    if (!(one ? json_number_value(value, key->name, key->scalar < SCALAR_FLOAT, key->low, key->high,
                                  numbers, err)
              : json_numbers_value(value, key->name, count, key->low, key->high, numbers, err))) {
        return false;
    }
    for (int i = 0; i < count; i++) {
        key_store(key, member, i, numbers[one ? 0 : i]);
    }
    return one || !(key->flags & KEY_RISING) || numbers[0] <= numbers[1] ||
           json_invalid(err, "'%s' must be the least and then the most, not %g and %g", key->name,
                        numbers[0], numbers[1]);
}

static void write_number(const struct key *key, const void *member, const struct key_output *out)
{
    if (key->scalar == SCALAR_FLOAT) {
        json_put_floats(out->json, key->name, member, key_count(key));
    } else if (key_count(key) > 1) {
        json_put_numbers(out->json, key->name, member, key_count(key));
    } else {
        json_put_number(out->json, key->name, key_load(key, member, 0));
    }
}

const struct key_type key_number = {"numbers", .read = read_number, .write = write_number};

static bool read_choice(const struct key *key, const cJSON *value, void *member, struct error *err)
{
    int index = 0;
    bool ok = json_choice_value(value, key->name, key->choices, &index, err);
    key_store(key, member, 0, key->low + index);
    return ok;
}

static void write_choice(const struct key *key, const void *member, const struct key_output *out)
{
    int index = (int)(key_load(key, member, 0) - key->low);
    struct word word = words_at(key->choices, index);
    json_put_text(out->json, key->name, index >= 0 && word.text[0] ? word.text : NULL);
}

const struct key_type key_choice = {"choice", .read = read_choice, .write = write_choice};

static bool read_choices(const struct key *key, const cJSON *value, void *member, struct error *err)
{
    return json_choice_set_value(value, key->name, key->choices, member, err);
}

static void write_choices(const struct key *key, const void *member, const struct key_output *out)
{
    json_open_list(out->json, key->name);
    for (unsigned rest = *(const unsigned *)member; rest; rest &= rest - 1) {
        json_put_text(out->json, NULL, words_at(key->choices, __builtin_ctz(rest)).text);
    }
    json_close_list(out->json);
}

const struct key_type key_choices = {"list[choice]", .read = read_choices, .write = write_choices};

static bool read_name(const struct key *key, const cJSON *value, void *member, struct error *err)
{
    return json_name_value(value, key->name, member, err);
}

const struct key_type key_name = {"name", .read = read_name};

static bool read_text(const struct key *key, const cJSON *value, void *member, struct error *err)
{
    const char *text = "";
    bool ok = json_name_value(value, key->name, &text, err);
    snprintf(member, key->size, "%s", text);
    return ok;
}

static void write_text(const struct key *key, const void *member, const struct key_output *out)
{
    json_put_text(out->json, key->name, *(const char *)member ? member : NULL);
}

const struct key_type key_text = {"name", .read = read_text, .write = write_text};

static bool read_struct(const struct key *key, const cJSON *value, void *member, struct error *err)
{
    bool ok = keys_parse(key->keys, value, member, err);
    return ok || error_fail_in(err, "%s", key->name);
}

static void write_struct(const struct key *key, const void *member, const struct key_output *out)
{
    keys_write_object(key->keys, key->name, member,
                      &(struct key_output){.json = out->json, .context = out->context});
}

const struct key_type key_struct = {"keys", read_struct, write_struct, .nests = true};
