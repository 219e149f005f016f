// lenscast-keys: prints the tables of keys as JSON, for schemas/make.py. It is not installed.
#include <stdio.h>

#include "daemon/schema/read.h"

static void put_table(struct json_writer *json, const char *name, const struct keys *keys,
                      const void *values);

static void put_row(struct json_writer *json, const struct key *key, const void *member)
{
    const struct key_type *type = key->type ? key->type : &(struct key_type){0};
    json_open_object(json, NULL);
    json_put_text(json, "name", key->name);
    json_put_text(json, "form", key->form ? key->form : type->form);
    json_put_number(json, "count", key_count(key));
    json_put_bool(json, "whole", key->scalar < SCALAR_FLOAT);
    json_put_bool(json, "one_for_all", key->flags & KEY_ONE_FOR_ALL);
    json_put_bool(json, "required", key->flags & KEY_REQUIRED);
    json_put_bool(json, "client", key->flags & KEY_CLIENT);
    json_put_number(json, "low", key->low);
    json_put_number(json, "high", key->high);
    json_put_number(json, "most", key->most);
    json_put_text(json, "choices", key->choices);
    json_put_text(json, "fallback", key->fallback);
    json_put_text(json, "doc", key->doc);
    if (key->name && type->write && !type->nests) {
        struct key renamed = *key;
        renamed.name = "default";
        type->write(&renamed, member, &(struct key_output){.json = json});
    } else if (key->initial[0] != 0) {
        json_put_floats(json, "default", &(float){(float)key->initial[0]}, 1);
    }
    if (key->keys) {
        put_table(json, "table", key->keys, type->nests ? member : NULL);
    }
    json_close_object(json);
}

// `values` holds the defaults, or is NULL for the table's own.
static void put_table(struct json_writer *json, const char *name, const struct keys *keys,
                      const void *values)
{
    void *own = memory_zeroed(1, keys->size);
    keys_default(keys, own);
    json_open_object(json, name);
    json_put_text(json, "name", keys->name);
    json_open_list(json, "rows");
    KEYS_EACH (keys, key) {
        if (!(key->flags & KEY_UNPUBLISHED)) {
            put_row(json, key, (const char *)(values ? values : own) + key->offset);
        }
    }
    json_close_list(json);
    json_close_object(json);
    free(own);
}

int main(void)
{
    const struct keys *roots[] = {&scene_keys, &change_keys, &capture_keys, &stream_keys,
                                  &budget_keys};
    struct json_writer json = {0};
    json_open_list(&json, NULL);
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        put_table(&json, NULL, roots[i], NULL);
    }
    json_close_list(&json);
    bool ok = fwrite(json.text.items, 1, json.text.count, stdout) == json.text.count;
    free(json.text.items);
    return !ok;
}
