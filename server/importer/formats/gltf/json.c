// Checked values out of a glTF document.
#include <stdarg.h>
#include <stdio.h>

#include "importer/formats/gltf/state.h"

static const char *const table_keys[GLTF_TABLES] = {
    [GLTF_ACCESSORS] = "accessors", [GLTF_BUFFERS] = "buffers",     [GLTF_VIEWS] = "bufferViews",
    [GLTF_IMAGES] = "images",       [GLTF_MATERIALS] = "materials", [GLTF_MESHES] = "meshes",
    [GLTF_NODES] = "nodes",         [GLTF_SAMPLERS] = "samplers",   [GLTF_SCENES] = "scenes",
    [GLTF_SKINS] = "skins",         [GLTF_TEXTURES] = "textures",   [GLTF_LIGHTS] = "lights",
};

void gltf_fail(struct gltf *gltf, const char *format, ...)
{
    if (gltf->failed) {
        return;
    }
    struct error *err = gltf->import->err;
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->code = ERROR_BAD_MODEL;
    gltf->failed = true;
}

void gltf_index_tables(struct gltf *gltf)
{
    for (size_t table = 0; table < GLTF_TABLES; table++) {
        const cJSON *owner =
            table == GLTF_LIGHTS ? gltf_extension(gltf->root, "KHR_lights_punctual") : gltf->root;
        const cJSON *list = gltf_list(gltf, owner, table_keys[table]), *json;
        cJSON_ArrayForEach (json, list) {
            if (!cJSON_IsObject(json)) {
                gltf_fail(gltf, "'%s' must hold objects", table_keys[table]);
            }
            ARRAY_PUSH(gltf->tables[table], (struct gltf_item){.json = json});
        }
    }
}

// Some exporters write null for what they mean to leave out.
const cJSON *gltf_member(const cJSON *object, const char *key)
{
    const cJSON *member =
        cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
    return cJSON_IsNull(member) ? NULL : member;
}

const cJSON *gltf_extension(const cJSON *object, const char *name)
{
    return gltf_member(gltf_member(object, "extensions"), name);
}

const cJSON *gltf_list(struct gltf *gltf, const cJSON *object, const char *key)
{
    const cJSON *list = gltf_member(object, key);
    if (list && !cJSON_IsArray(list)) {
        gltf_fail(gltf, "'%s' must be a list", key);
        return NULL;
    }
    return list;
}

const char *gltf_text(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(gltf_member(object, key));
    return text ? text : "";
}

static bool is_finite(const cJSON *json)
{
    return cJSON_IsNumber(json) && isfinite(json->valuedouble);
}

static bool is_count(const cJSON *json)
{
    return is_finite(json) && json->valuedouble >= 0 && json->valuedouble <= UINT32_MAX &&
           json->valuedouble == floor(json->valuedouble);
}

double gltf_number(struct gltf *gltf, const cJSON *object, const char *key, double otherwise)
{
    const cJSON *json = gltf_member(object, key);
    if (json && !is_finite(json)) {
        gltf_fail(gltf, "'%s' must be a finite number", key);
        return otherwise;
    }
    return json ? json->valuedouble : otherwise;
}

size_t gltf_count(struct gltf *gltf, const cJSON *object, const char *key, size_t otherwise)
{
    const cJSON *json = gltf_member(object, key);
    if (json && !is_count(json)) {
        gltf_fail(gltf, "'%s' must be a whole number from 0 to %u", key, UINT32_MAX);
        return otherwise;
    }
    return json ? (size_t)json->valuedouble : otherwise;
}

bool gltf_numbers(struct gltf *gltf, const cJSON *object, const char *key, double *values,
                  size_t count)
{
    const cJSON *list = gltf_list(gltf, object, key);
    if (!list) {
        return false;
    }
    const cJSON *json = list->child;
    size_t found = 0;
    for (; json && found < count && is_finite(json); json = json->next) {
        values[found++] = json->valuedouble;
    }
    if (json || found < count) {
        gltf_fail(gltf, "'%s' must be %zu finite numbers", key, count);
        return false;
    }
    return true;
}

struct gltf_item *gltf_item(struct gltf *gltf, enum gltf_table table, const cJSON *number)
{
    if (!number) {
        return NULL;
    }
    size_t count = gltf->tables[table].count;
    if (!cJSON_IsNumber(number)) {
        gltf_fail(gltf, "an index into '%s' is not a number", table_keys[table]);
        return NULL;
    }
    if (!is_count(number) || number->valuedouble >= (double)count) {
        gltf_fail(gltf, "there is no %s[%.10g]; the file has %zu", table_keys[table],
                  number->valuedouble, count);
        return NULL;
    }
    return &gltf->tables[table].items[(size_t)number->valuedouble];
}

struct gltf_item *gltf_follow(struct gltf *gltf, enum gltf_table table, const cJSON *object,
                              const char *key)
{
    return gltf_item(gltf, table, gltf_member(object, key));
}
