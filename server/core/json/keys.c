// Walks tables of keys. They nest to a fixed depth, whatever the input.
#include "core/json/keys.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/words.h"

int key_count(const struct key *key)
{
    bool wide = key->scalar == SCALAR_DOUBLE;
    return wide || key->scalar == SCALAR_FLOAT
               ? (int)(key->size / (wide ? sizeof(double) : sizeof(float)))
               : 1;
}

double key_load(const struct key *key, const void *member, int index)
{
    switch (key->scalar) {
    case SCALAR_BOOL:
        return *(const bool *)member;
    case SCALAR_INT:
        return *(const int *)member;
    case SCALAR_UINT32:
        return *(const uint32_t *)member;
    case SCALAR_UINT64:
        return (double)*(const uint64_t *)member;
    case SCALAR_FLOAT:
        return ((const float *)member)[index];
    default:
        return ((const double *)member)[index];
    }
}

void key_store(const struct key *key, void *member, int index, double value)
{
    switch (key->scalar) {
    case SCALAR_BOOL:
        *(bool *)member = value != 0;
        break;
    case SCALAR_INT:
        *(int *)member = (int)value;
        break;
    case SCALAR_UINT32:
        *(uint32_t *)member = (uint32_t)value;
        break;
    case SCALAR_UINT64:
        *(uint64_t *)member = (uint64_t)value;
        break;
    case SCALAR_FLOAT: // Adding 0 turns -0 into 0, as saving does.
        ((float *)member)[index] = (float)value + 0.0f;
        break;
    default:
        ((double *)member)[index] = value + 0.0;
    }
}

static bool has_flag(const struct keys *keys, const struct key *key, enum key_flag flag)
{
    return (keys->flags | key->flags) & flag;
}

static void apply_default(const struct key *key, void *member)
{
    if (key->type && key->type->nests) {
        keys_default(key->keys, member);
    } else if (key->size > 0 &&
               (key->initial[0] != 0 || key->initial[1] != 0 || key->initial[2] != 0)) {
        for (int i = 0; i < MIN(key_count(key), (int)COUNT_OF(key->initial)); i++) {
            key_store(key, member, i, key->initial[i]);
        }
    }
}

void keys_default(const struct keys *keys, void *out)
{
    if (keys->defaults) {
        memcpy(out, keys->defaults, keys->size);
    }
    KEYS_EACH (keys, key) {
        apply_default(key, (char *)out + key->offset);
    }
}

static void reset(const struct keys *keys, const struct key *key, void *member)
{
    if (keys->defaults) {
        memcpy(member, (const char *)keys->defaults + key->offset, key->size);
    } else {
        memset(member, 0, key->size);
    }
    apply_default(key, member);
}

// The row of that name that has none of those flags, in the table or its parts; or NULL.
static const struct key *find(const struct keys *keys, const char *name, unsigned passed_over)
{
    KEYS_EACH (keys, key) {
        const struct key *found = !key->name ? find(key->keys, name, passed_over)
                                  : key->name[0] == name[0] && strcmp(key->name, name) == 0 ? key
                                                                                            : NULL;
        if (found && !(found->flags & passed_over)) {
            return found;
        }
    }
    return NULL;
}

bool keys_have(const struct keys *keys, const char *name)
{
    return find(keys, name, 0);
}

enum { KNOWN_BYTES = 2048 };

static void add_names(const struct keys *keys, char known[KNOWN_BYTES])
{
    KEYS_EACH (keys, key) {
        size_t used = strlen(known);
        if (!key->name) {
            add_names(key->keys, known);
        } else if (!(key->flags & KEY_CLIENT)) {
            snprintf(known + used, KNOWN_BYTES - used, "%s%s", used > 0 ? " " : "", key->name);
        }
    }
}

static bool check_required(const struct keys *keys, const cJSON *json, struct error *err)
{
    KEYS_EACH (keys, key) {
        if (key->name ? (key->flags & KEY_REQUIRED) && !json_require(json, key->name, err)
                      : !check_required(key->keys, json, err)) {
            return false;
        }
    }
    return true;
}

bool keys_check(const struct keys *keys, const char *others, const cJSON *json, struct error *err)
{
    bool all_known = cJSON_IsObject(json);
    for (const cJSON *given = all_known ? json->child : NULL; given; given = given->next) {
        all_known &=
            find(keys, given->string, KEY_CLIENT) || words_find(others, given->string) >= 0;
    }
    if (all_known) {
        return check_required(keys, json, err);
    }
    char known[KNOWN_BYTES];
    snprintf(known, sizeof known, "%s", others);
    add_names(keys, known);
    return json_keys(json, known, err);
}

// A bit for the first letter of each key of `json`. It spares most rows a search.
static uint64_t initials_of(const cJSON *json)
{
    uint64_t initials = 0;
    for (const cJSON *given = cJSON_IsObject(json) ? json->child : NULL; given;
         given = given->next) {
        initials |= (uint64_t)1 << (given->string[0] & 63);
    }
    return initials;
}

static const cJSON *value_of(const struct key *key, const cJSON *json, uint64_t initials)
{
    return !key->name                            ? json
           : initials >> (key->name[0] & 63) & 1 ? json_member(json, key->name)
                                                 : NULL;
}

bool keys_read(const struct keys *keys, const cJSON *json, void *out, struct error *err)
{
    uint64_t initials = initials_of(json);
    KEYS_EACH (keys, key) {
        const cJSON *value = value_of(key, json, initials);
        if (!value || !key->type || !key->type->read || (key->flags & KEY_BY_RULE)) {
            continue;
        }
        void *member = (char *)out + key->offset;
        bool null = cJSON_IsNull(value), resets = null && has_flag(keys, key, KEY_NULL_RESETS);
        if (key->type->finish && (resets || !null)) {
            key->type->finish(member);
        }
        if (resets) {
            reset(keys, key, member);
        } else if (!null && !key->type->read(key, value, member, err)) {
            return false;
        }
    }
    return true;
}

bool keys_parse(const struct keys *keys, const cJSON *json, void *out, struct error *err)
{
    return keys_check(keys, "", json, err) && keys_read(keys, json, out, err);
}

static void add_changed(const struct keys *keys, size_t offset, const cJSON *json,
                        struct members *changed)
{
    uint64_t initials = initials_of(json);
    KEYS_EACH (keys, key) {
        const cJSON *value = value_of(key, json, initials);
        if (key->type == &key_part) {
            add_changed(key->keys, offset + key->offset, json, changed);
        } else if (value && (!cJSON_IsNull(value) || has_flag(keys, key, KEY_NULL_RESETS))) {
            members_add(changed, offset + key->offset, key->size);
        }
    }
}

void keys_changed(const struct keys *keys, const cJSON *json, struct members *changed)
{
    add_changed(keys, 0, json, changed);
}

bool keys_find_column(const struct keys *keys, const char *name, struct key_column *column)
{
    KEYS_EACH (keys, key) {
        if (key->type == &key_part && keys_find_column(key->keys, name, column)) {
            column->offset += key->offset;
            return true;
        }
        if (key->name && strcmp(key->name, name) == 0) {
            *column = (struct key_column){keys, key, key->offset};
            return key->type && key->type->read && key->scalar >= SCALAR_BOOL &&
                   key_count(key) <= KEY_MOST_NUMBERS && !(key->flags & KEY_BY_RULE);
        }
    }
    return false;
}

bool key_column_read(const struct key_column *column, const double *values, void *out,
                     struct error *err)
{
    const struct key *key = column->key;
    void *member = (char *)out + column->offset;
    if (isnan(values[0]) && has_flag(column->keys, key, KEY_NULL_RESETS)) {
        reset(column->keys, key, member);
        return true;
    }
    int count = key_count(key);
    cJSON items[KEY_MOST_NUMBERS], list = {.type = cJSON_Array, .child = items};
    for (int i = 0; i < count; i++) {
        if (!isfinite(values[i])) {
            return json_invalid(err, "'%s' must be finite, not %g", key->name, values[i]);
        }
        items[i] = (cJSON){.type = cJSON_Number,
                           .valuedouble = values[i],
                           .next = i + 1 < count ? &items[i + 1] : NULL};
    }
    if (key->type != &key_bool && key->type != &key_choice) {
        return key->type->read(key, count > 1 ? &list : items, member, err);
    }
    int last = 1;
    while (key->choices && words_at(key->choices, last + 1).text[0]) {
        last++;
    }
    double place = 0;
    bool ok = json_number_value(items, key->name, true, 0, last, &place, err);
    key_store(key, member, 0, key->low + place);
    return ok;
}

static bool is_default(const struct keys *keys, const struct key *key, const void *member)
{
    unsigned char initial[4 * sizeof(double)] __attribute__((aligned(sizeof(double))));
    if (key->scalar == SCALAR_TEXT) {
        return !*(const char *)member;
    }
    if (key->scalar == SCALAR_NONE || key->size > sizeof initial) {
        return false; // Its type's writer knows.
    }
    reset(keys, key, initial);
    return memcmp(member, initial, key->size) == 0;
}

void keys_write(const struct keys *keys, const void *in, const struct key_output *out)
{
    KEYS_EACH (keys, key) {
        const void *member = (const char *)in + key->offset;
        bool left_out = !key->type || !key->type->write ||
                        (has_flag(keys, key, KEY_SPARSE) && is_default(keys, key, member)) ||
                        (key->name && out->except && words_find(out->except, key->name) >= 0);
        if (!left_out) {
            key->type->write(key, member, out);
        }
    }
}

void keys_write_object(const struct keys *keys, const char *name, const void *in,
                       const struct key_output *out)
{
    json_open_object(out->json, name);
    keys_write(keys, in, out);
    json_close_object(out->json);
}

static bool read_part(const struct key *key, const cJSON *json, void *member, struct error *err)
{
    return keys_read(key->keys, json, member, err);
}

static void write_part(const struct key *key, const void *member, const struct key_output *out)
{
    keys_write(key->keys, member, out);
}

const struct key_type key_part = {"keys", read_part, write_part, .nests = true};
