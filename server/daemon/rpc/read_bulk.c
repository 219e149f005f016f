#include "daemon/rpc/read_bulk.h"

#include "core/base/words.h"
#include "daemon/schema/read.h"
#include "daemon/session/worlds.h"

// The keys of a table that are not those of a look.
enum { COLUMN_LOOK = -1, COLUMN_POSE, COLUMN_SCALE, COLUMN_MODEL, COLUMN_TEXTURE };
#define COLUMN_NAMES "pose scale model texture"

enum { POSE_NUMBERS = 12, MOST_COLUMNS = 64 };

struct column {
    int kind, width;
    struct key_column look;
    size_t packed; // Its place in a row of the table's `looks`.
};

static bool read_lines(struct request *request, const cJSON *json, struct names *names)
{
    struct error *err = &request->error;
    struct bytes lines;
    if (!json_keys(json, "attachment", err) || !request_attachment(request, json, &lines)) {
        return false;
    }
    if (memchr(lines.data, 0, lines.size)) {
        return json_invalid(err, "a name holds a control character");
    }
    names->text = memcpy(memory_resize(NULL, lines.size + 1, 1), lines.data, lines.size);
    names->text[lines.size] = '\0';
    for (char *rest = names->text; rest && *rest;) {
        if (names->count == LIMIT_OBJECTS) {
            return error_fail(err, ERROR_LIMIT_EXCEEDED, "there are more than %d", LIMIT_OBJECTS);
        }
        ARRAY_PUSH(*names, strsep(&rest, "\n"));
        if (!json_check_name(names->items[names->count - 1], "names", err)) {
            return false;
        }
    }
    return true;
}

bool read_names(struct request *request, const cJSON *json, struct names *names)
{
    const cJSON *list = json_get(json, "names"), *item;
    if (cJSON_IsObject(list)) {
        return read_lines(request, list, names);
    }
    if (!json_list(json, "names", LIMIT_OBJECTS, &list, &request->error)) {
        return false;
    }
    cJSON_ArrayForEach (item, list) {
        const char *name = NULL;
        if (!json_name_value(item, "names", &name, &request->error)) {
            return false;
        }
        ARRAY_PUSH(*names, name);
    }
    return true;
}

static bool count_in(size_t *total, size_t added, int most, const char *what, struct error *err)
{
    *total += added;
    return *total <= (size_t)most ||
           error_fail(err, ERROR_LIMIT_EXCEEDED, "the edits of a step have at most %d %s", most,
                      what);
}

static bool read_column(const cJSON *item, struct bulk_table *table, struct column *column,
                        struct error *err)
{
    const char *name = NULL;
    if (!json_name_value(item, "keys", &name, err) || !name) {
        return json_expected(item, "keys", "a list of keys' names", err);
    }
    for (const cJSON *other = item->next; other; other = other->next) {
        if (cJSON_IsString(other) && strcmp(other->valuestring, name) == 0) {
            return json_invalid(err, "'keys' has '%s' twice", name);
        }
    }
    size_t rows = table->names.count + 1;
    *column = (struct column){.kind = words_find(COLUMN_NAMES, name), .width = 1};
    switch (column->kind) {
    case COLUMN_POSE:
        table->poses = memory_resize(NULL, rows, sizeof *table->poses);
        column->width = POSE_NUMBERS;
        return true;
    case COLUMN_SCALE:
        table->scales = memory_resize(NULL, rows, sizeof *table->scales);
        column->width = 3;
        return true;
    case COLUMN_MODEL:
        table->models = memory_resize(NULL, rows, sizeof *table->models);
        return true;
    case COLUMN_TEXTURE:
        table->textures = memory_resize(NULL, rows, sizeof *table->textures);
        return true;
    default:
        if (!keys_find_column(&look_keys, name, &column->look)) {
            return json_invalid(err, "a table cannot have the key '%s'", name);
        }
        ARRAY_PUSH(table->members,
                   (struct look_member){column->look.offset, column->look.key->size});
        column->packed = table->look_bytes;
        table->look_bytes += column->look.key->size;
        column->width = key_count(column->look.key);
        return true;
    }
}

static bool read_place(const struct bulk *bulk, const char *key, double value, int least,
                       int *place, struct error *err)
{
    if (!(value >= least && value < (double)bulk->uploads.count && value == floor(value))) {
        return json_invalid(err, "'%s' must be a place among the %zu 'uploads', not %g", key,
                            bulk->uploads.count, value);
    }
    *place = (int)value;
    return true;
}

static bool read_look_cell(const struct column *column, const double *values, uint8_t *row,
                           struct error *err)
{
    struct look look;
    uint8_t *member = memset((uint8_t *)&look + column->look.offset, 0, column->look.key->size);
    bool ok = key_column_read(&column->look, values, &look, err);
    memcpy(row + column->packed, member, column->look.key->size);
    return ok;
}

static bool read_cell(const struct bulk *bulk, const struct column *column, const double *v,
                      struct bulk_table *table, size_t row, struct error *err)
{
    switch (column->kind) {
    case COLUMN_POSE:
        return read_rigid((double[]){v[3], v[4], v[5], v[0], v[6], v[7], v[8], v[1], v[9], v[10],
                                     v[11], v[2], 0, 0, 0, 1},
                          &table->poses[row], err);
    case COLUMN_SCALE:
        table->scales[row] = vec3_from_doubles(v);
        return fabs(v[0]) <= LIMIT_COORDINATE && fabs(v[1]) <= LIMIT_COORDINATE &&
                       fabs(v[2]) <= LIMIT_COORDINATE
                   ? object_check_scale(table->scales[row], err)
                   : json_invalid(err, "'scale' must hold finite numbers within %g",
                                  LIMIT_COORDINATE);
    case COLUMN_MODEL:
        return read_place(bulk, "model", v[0], 0, &table->models[row], err);
    case COLUMN_TEXTURE:
        return read_place(bulk, "texture", v[0], -1, &table->textures[row], err);
    default:
        return read_look_cell(column, v, table->looks + row * table->look_bytes, err);
    }
}

static bool read_table(struct request *request, const cJSON *json, struct bulk_totals *totals,
                       const struct bulk *bulk, struct bulk_table *table)
{
    struct error *err = &request->error;
    const cJSON *keys = NULL, *item;
    if (!json_keys(json, "names keys values", err) ||
        !json_require(json, "names keys values", err) ||
        !json_list(json, "keys", MOST_COLUMNS, &keys, err) ||
        !read_names(request, json, &table->names) ||
        !count_in(&totals->rows, table->names.count, LIMIT_STEP_ROWS, "rows", err)) {
        return false;
    }
    struct column columns[MOST_COLUMNS] = {0}, *end = columns;
    double shape[2] = {(double)table->names.count, 0};
    cJSON_ArrayForEach (item, keys) {
        if (!read_column(item, table, end, err)) {
            return false;
        }
        shape[1] += end++->width;
    }
    if (shape[0] == 0 || shape[1] == 0) {
        return json_invalid(err, "a table needs at least one name and one key");
    }
    struct bytes values;
    if (!read_array(&request->frame, json, "values", "float32", sizeof(float), shape, &values,
                    err)) {
        return false;
    }
    table->looks = memory_resize(NULL, table->names.count, table->look_bytes + 1);
    table->objects = memory_resize(NULL, table->names.count, sizeof(struct object *));
    for (size_t row = 0; row < table->names.count; row++) {
        for (const struct column *column = columns; column < end; column++) {
            double cell[POSE_NUMBERS] = {0};
            for (int i = 0; i < column->width; i++, values.data += sizeof(float)) {
                float value;
                memcpy(&value, values.data, sizeof value);
                cell[i] = value;
            }
            if (!read_cell(bulk, column, cell, table, row, err)) {
                return error_fail_in(err, "object '%s'", table->names.items[row]);
            }
        }
    }
    return true;
}

static bool read_coordinates(struct request *request, const cJSON *json, const char *key,
                             double shape[2], struct bytes *bytes)
{
    if (!read_array(&request->frame, json, key, "float32", sizeof(float), shape, bytes,
                    &request->error)) {
        return false;
    }
    int beyond = 0;
    for (size_t at = 0; at < bytes->size; at += sizeof(float)) {
        float value;
        memcpy(&value, bytes->data + at, sizeof value);
        beyond |= !(fabsf(value) <= (float)LIMIT_COORDINATE);
    }
    return !beyond || json_invalid(&request->error, "'%s' must hold finite numbers within %g", key,
                                   LIMIT_COORDINATE);
}

static bool read_deformation(struct request *request, const cJSON *json, struct bulk_totals *totals,
                             struct deformation *deformation)
{
    struct error *err = &request->error;
    double shape[2] = {0, 3};
    bool ok = json_keys(json, "vertices normals", err) &&
              json_require(json, "vertices normals", err) &&
              read_coordinates(request, json, "vertices", shape, &deformation->positions) &&
              read_coordinates(request, json, "normals", shape, &deformation->normals);
    deformation->count = ok ? (size_t)shape[0] : 0;
    return (ok || error_fail_in(err, "object '%s'", json->string)) &&
           count_in(&totals->vertices, deformation->count, LIMIT_STEP_VERTICES, "vertices", err);
}

static bool read_step_settings(const cJSON *json, struct bulk *bulk, struct error *err)
{
    if (!json) {
        return true;
    }
    // A step's cameras are read, and its capture is checked, before it is applied.
    static const char *const refused[] = {"cameras", "labels", "quality", "time"};
    for (size_t i = 0; cJSON_IsObject(json) && i < COUNT_OF(refused); i++) {
        if (json_member(json, refused[i])) {
            return json_invalid(err, "its 'settings' cannot have '%s'", refused[i]);
        }
    }
    bulk->settings = memory_zeroed(1, sizeof *bulk->settings);
    return read_settings(json, bulk->settings, err) || error_fail_in(err, "settings");
}

bool read_bulk(struct request *request, const cJSON *json, struct bulk_totals *totals,
               struct bulk **made)
{
    struct error *err = &request->error;
    struct bulk *bulk = *made = memory_zeroed(1, sizeof *bulk);
    const cJSON *uploads = NULL, *blanks = NULL, *deformations = NULL, *tables = NULL, *item;
    if (!json_keys(json, "uploads spawn deform tables settings", err) ||
        !json_list(json, "uploads", LIMIT_STEP_ROWS, &uploads, err) ||
        !json_map(json, "spawn", LIMIT_OBJECTS, &blanks, err) ||
        !json_map(json, "deform", LIMIT_OBJECTS, &deformations, err) ||
        !json_list(json, "tables", LIMIT_EDIT_TABLES, &tables, err)) {
        return false;
    }
    cJSON_ArrayForEach (item, uploads) {
        struct asset_ref upload = {0};
        if (!key_asset.read(&(struct key){.name = "uploads"}, item, &upload, err)) {
            return false;
        }
        ARRAY_PUSH(bulk->uploads, upload);
    }
    cJSON_ArrayForEach (item, blanks) {
        struct blank blank = {.name = item->string};
        if (!cJSON_IsNull(item) && !json_name_value(item, "label", &blank.label, err)) {
            return error_fail_in(err, "object '%s'", blank.name);
        }
        ARRAY_PUSH(bulk->blanks, blank);
    }
    cJSON_ArrayForEach (item, deformations) {
        struct deformation deformation = {.name = item->string};
        if (!read_deformation(request, item, totals, &deformation)) {
            return false;
        }
        ARRAY_PUSH(bulk->deformations, deformation);
    }
    cJSON_ArrayForEach (item, tables) {
        ARRAY_PUSH(bulk->tables, (struct bulk_table){0});
        if (!read_table(request, item, totals, bulk, &bulk->tables.items[bulk->tables.count - 1])) {
            return error_fail_in(err, "tables[%zu]", bulk->tables.count - 1);
        }
    }
    return read_step_settings(json_get(json, "settings"), bulk, err);
}

bool read_bulk_resolve(struct request *request, struct bulk *bulk)
{
    request->claims |= bulk->uploads.count > 0;
    ARRAY_EACH (bulk->uploads, upload) {
        if (!worlds_resolve(request->session, upload, false, &request->error)) {
            return false;
        }
    }
    return !bulk->settings ||
           worlds_resolve_settings(request->session, bulk->settings, &request->error);
}

void read_bulk_destroy(struct bulk *bulk)
{
    if (!bulk) {
        return;
    }
    ARRAY_EACH (bulk->tables, table) {
        void *blocks[] = {table->names.items, table->names.text, table->poses,
                          table->scales,      table->looks,      table->models,
                          table->textures,    table->objects,    table->members.items};
        for (size_t i = 0; i < COUNT_OF(blocks); i++) {
            free(blocks[i]);
        }
    }
    if (bulk->settings) {
        scene_finish(bulk->settings);
    }
    free(bulk->settings);
    free(bulk->blanks.items);
    free(bulk->deformations.items);
    free(bulk->tables.items);
    free(bulk->uploads.items);
    free(bulk);
}
