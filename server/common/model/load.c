#include "common/model/load.h"

#include <stddef.h>
#include <string.h>

#include "common/model/builder_state.h"
#include "common/model/layout_6.h"

enum { FIRST_DESCRIBED_VERSION = 10, HEADER_TAG = 100, MATERIAL_TAG = 400 };

// A layout that claims tiny records must not make a small block huge.
enum { MOST_GROWTH = 2, SPARE_BYTES = 64 << 10 };

// Beside layout_current.
static const struct rule {
    enum { IS_RECORD, IS_VALUE, IS_ARRAY, IS_TABLE, IS_NESTED } kind;
    size_t of; // The size of an array's item, or else the tag of a record.
} rules[] = {
#define RECORD(tag, type) {IS_RECORD, 0},
#define VALUE(tag, type, field) {IS_VALUE, 0},
#define ARRAY_OF(tag, type, field, item) {IS_ARRAY, sizeof(item)},
#define TABLE(tag, type, field, record) {IS_TABLE, record},
#define NESTED(tag, type, field, record) {IS_NESTED, record},
#include "common/model/layout.def"
};

struct migration {
    struct bytes stored;
    struct model_place places[LAYOUT_TAGS]; // By tag. A size of 0 is a field that it lacks.
    size_t rows[LAYOUT_TAGS];               // By tag, in layout_current.
    struct builder *builder;
};

static bool holds(struct bytes block, struct model_span span, size_t size)
{
    return size > 0 && span.offset <= block.size && span.count <= (block.size - span.offset) / size;
}

// Each field must lie within its record, and have the size that it always had.
static bool take_layout(struct migration *migration, const void *places, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct model_place place;
        memcpy(&place, (const uint8_t *)places + i * sizeof place, sizeof place);
        if (place.tag >= LAYOUT_TAGS) {
            return false;
        }
        migration->places[place.tag] = place;
    }
    size_t record_size = 0;
    for (size_t row = 0; row < layout_current_count; row++) {
        struct model_place ours = layout_current[row], theirs = migration->places[ours.tag];
        size_t size =
            rules[row].kind == IS_NESTED ? migration->places[rules[row].of].size : ours.size;
        migration->rows[ours.tag] = row;
        if (rules[row].kind == IS_RECORD) {
            record_size = theirs.size;
        } else if (theirs.size > 0 && (theirs.size != size || theirs.offset + size > record_size)) {
            return false;
        }
    }
    return true;
}

static bool copy_span(struct migration *migration, const struct rule *rule, const uint8_t *from,
                      size_t to);

// `to` is an offset in the new block, which moves as it grows.
// NOLINTNEXTLINE(misc-no-recursion): no deeper than layout.def nests.
static bool copy_record(struct migration *migration, size_t tag, const uint8_t *from, size_t to)
{
    bool ok = true;
    for (size_t row = migration->rows[tag] + 1;
         ok && row < layout_current_count && rules[row].kind != IS_RECORD; row++) {
        struct model_place ours = layout_current[row], theirs = migration->places[ours.tag];
        if (theirs.size == 0) {
            continue;
        }
        if (rules[row].kind == IS_VALUE) {
            memcpy(migration->builder->block.items + to + ours.offset, from + theirs.offset,
                   ours.size);
        } else if (rules[row].kind == IS_NESTED) {
            ok = copy_record(migration, rules[row].of, from + theirs.offset, to + ours.offset);
        } else {
            ok = copy_span(migration, &rules[row], from + theirs.offset, to + ours.offset);
        }
    }
    return ok;
}

// What a record has in the fields that an older one lacks.
static void set_defaults(size_t tag, uint8_t *record, size_t size)
{
    if (tag == MATERIAL_TAG) {
        struct model_material material = builder_default_material();
        memcpy(record, &material, sizeof material);
    } else {
        memset(record, 0, size);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): as above.
static bool copy_span(struct migration *migration, const struct rule *rule, const uint8_t *from,
                      size_t to)
{
    struct builder *builder = migration->builder;
    bool plain = rule->kind == IS_ARRAY;
    size_t old_size = plain ? rule->of : migration->places[rule->of].size;
    size_t size = plain ? rule->of : layout_current[migration->rows[rule->of]].size;
    struct model_span old, span;
    memcpy(&old, from, sizeof old);
    if (old.count == 0) {
        return true;
    }
    if (!holds(migration->stored, old, old_size) ||
        builder->block.count + old.count * size >
            MOST_GROWTH * migration->stored.size + SPARE_BYTES) {
        return false;
    }
    const uint8_t *items = migration->stored.data + old.offset;
    void *room = builder_reserve(builder, old.count, size, &span);
    memcpy(builder->block.items + to, &span, sizeof span);
    if (plain) {
        memcpy(room, items, old.count * size);
        return true;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < old.count; i++) {
        set_defaults(rule->of, builder->block.items + span.offset + i * size, size);
        ok = copy_record(migration, rule->of, items + i * old_size, span.offset + i * size);
    }
    return ok;
}

static bool copy_undescribed(struct migration *migration)
{
    struct bytes stored = migration->stored;
    uint8_t header[LAYOUT_6_HEADER_BYTES + sizeof(struct model_span)] = {0};
    uint32_t robot;
    memcpy(header, stored.data, LAYOUT_6_HEADER_BYTES);
    memcpy(&robot, header + LAYOUT_6_ROBOT_OFFSET, sizeof robot);
    struct model_span links = {.offset = 16 * (uint64_t)robot, .count = robot > 0};
    if (!holds(stored, links, sizeof links)) {
        return false;
    }
    memcpy(header + LAYOUT_6_HEADER_BYTES, stored.data + links.offset, links.count * sizeof links);
    return take_layout(migration, layout_6, COUNT_OF(layout_6)) &&
           copy_record(migration, HEADER_TAG, header, 0);
}

static bool copy_described(struct migration *migration, struct model_span layout)
{
    struct bytes stored = migration->stored;
    return holds(stored, layout, sizeof(struct model_place)) &&
           take_layout(migration, stored.data + layout.offset, layout.count) &&
           migration->places[HEADER_TAG].size <= stored.size &&
           copy_record(migration, HEADER_TAG, stored.data, 0);
}

static struct model *migrate(struct bytes stored, const struct model *header)
{
    struct migration *migration = memory_zeroed(1, sizeof *migration);
    struct builder *builder = migration->builder = builder_create();
    migration->stored = stored;
    memcpy(builder->block.items, &builder->header, sizeof builder->header);
    struct model *model = NULL;
    if (header->version < FIRST_DESCRIBED_VERSION ? copy_undescribed(migration)
                                                  : copy_described(migration, header->layout)) {
        model = memory_resize(builder->block.items, builder->block.count, 1);
        model->size = builder->block.count;
        builder->block.items = NULL;
    }
    builder_destroy(builder);
    free(migration);
    return model;
}

static bool check_header(struct bytes stored, struct model *header, struct error *err)
{
    if (stored.size >= LAYOUT_6_HEADER_BYTES) {
        memcpy(header, stored.data, offsetof(struct model, layout) + sizeof header->layout);
    }
    uint32_t version = header->version;
    if (header->magic == MODEL_MAGIC && version > MODEL_VERSION) {
        return error_fail(err, ERROR_UNSUPPORTED_VERSION,
                          "the model was baked by a later release, as version %u; this server "
                          "reads up to %u",
                          version, MODEL_VERSION);
    }
    if (header->magic != MODEL_MAGIC || header->size != stored.size) {
        return error_fail(err, ERROR_BAD_MODEL, "not a whole baked model");
    }
    return version >= FIRST_DESCRIBED_VERSION ||
           (version >= LAYOUT_6_FIRST_VERSION && version <= LAYOUT_6_LAST_VERSION) ||
           error_fail(err, ERROR_BAD_MODEL, "no release baked models of version %u", version);
}

struct model *model_load(struct bytes stored, struct error *err)
{
    struct model header = {0};
    if (!check_header(stored, &header, err)) {
        return NULL;
    }
    // One of our own layout keeps its bytes, so that it is saved again as it came.
    struct model *model = header.version >= FIRST_DESCRIBED_VERSION &&
                                  stored.size >= sizeof *model && layout_is_current(stored)
                              ? memory_copy(stored.data, stored.size)
                              : migrate(stored, &header);
    if (!model) {
        error_set(err, ERROR_BAD_MODEL, "the baked model's tables are damaged");
        return NULL;
    }
    model->version = MODEL_VERSION;
    if (!model_check((struct bytes){(const uint8_t *)model, model->size}, err)) {
        free(model);
        return NULL;
    }
    return model;
}
