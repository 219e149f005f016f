#include <string.h>

#include "common/model/builder.h"
#include "common/model/layout.h"
#include "common/model/load.h"
#include "unit.h"

enum { MESH = 600, MATERIAL = 400, METALNESS = 403, ROUGHNESS = 404, NORMAL_SCALE = 405 };

// A field with no row would be lost whenever a stored model is migrated.
static void assert_rows_cover(size_t tag, const char *name, uint8_t *fields, size_t size)
{
    for (size_t row = 0; row < layout_current_count; row++) {
        struct model_place place = layout_current[row];
        if (place.tag > tag && place.tag < tag + 100) {
            memset(fields + place.offset, 0, place.size);
        }
    }
    for (size_t i = tag == 100 ? offsetof(struct model, unit) : 0; i < size; i++) {
        if (fields[i]) {
            fail_msg("the field at byte %zu of %s has no row in layout.def", i, name);
        }
    }
}

#if !__has_builtin(__builtin_clear_padding) // Only GCC knows padding from fields.
#define __builtin_clear_padding(record) skip()
#endif

TEST(every_field_has_a_row){
#define RECORD(tag, type)                                                 \
    {                                                                     \
        type record;                                                      \
        memset(&record, 0xff, sizeof record);                             \
        __builtin_clear_padding(&record);                                 \
        assert_rows_cover(tag, #type, (uint8_t *)&record, sizeof record); \
    }
#define VALUE(...)
#define ARRAY_OF(...)
#define TABLE(...)
#define NESTED(...)
#include "common/model/layout.def"
}

TEST(tags_rise)
{
    for (size_t row = 1; row < layout_current_count; row++) {
        assert_in_range(layout_current[row].tag, layout_current[row - 1].tag + 1, LAYOUT_TAGS - 1);
    }
}

static const float corners[] = {0, 0, 0, 1, 0, 0, 0, 1, 0};

static struct model *triangle(void)
{
    struct builder_mesh mesh = {.positions = corners,
                                .vertex_count = 3,
                                .triangles = (uint32_t[]){0, 1, 2},
                                .triangle_count = 1};
    struct model *model = builder_single_mesh(&mesh, &affine_identity, &(struct error){0});
    struct model_material *material = (void *)model_items(model, model->materials);
    material->metalness = 0.25f;
    material->roughness = 0.5f;
    material->normal_scale = 3;
    return model;
}

static struct model_place *place_of(struct model *model, int tag)
{
    struct model_place *place = (void *)model_items(model, model->layout);
    while (place->tag != tag) {
        place++;
    }
    return place;
}

static struct model *load(const struct model *model, struct error *err)
{
    return model_load((struct bytes){(const uint8_t *)model, model->size}, err);
}

TEST(fields_may_move_come_and_go)
{
    struct model *stored = triangle();
    place_of(stored, NORMAL_SCALE)->tag = MATERIAL + 99;
    struct model_place *metalness = place_of(stored, METALNESS);
    place_of(stored, ROUGHNESS)->tag = METALNESS;
    metalness->tag = ROUGHNESS;

    struct model *model = load(stored, &(struct error){0});
    assert_non_null(model);
    const struct model_material *material = model_items(model, model->materials);
    assert_true(material->metalness == 0.5f && material->roughness == 0.25f);
    assert_true(material->normal_scale == 1);
    const struct model_mesh *mesh = model_items(model, model->meshes);
    assert_memory_equal(model_items(model, mesh->positions), corners, sizeof corners);
    free(model);
    free(stored);
}

TEST(a_layout_that_lies_is_refused)
{
    const struct {
        int tag;
        struct model_place place;
    } lies[] = {
        {METALNESS, {.tag = LAYOUT_TAGS, .size = 4}},
        {METALNESS, {.tag = METALNESS, .size = 8}},
        {METALNESS, {.tag = METALNESS, .offset = sizeof(struct model_material) - 3, .size = 4}},
        {MESH, {.tag = MESH, .size = 0}},
        {MESH, {.tag = MESH, .size = UINT16_MAX}},
        {100, {.tag = 100, .size = UINT16_MAX}},
    };
    for (size_t i = 0; i < COUNT_OF(lies); i++) {
        struct model *stored = triangle();
        struct error err = {0};
        *place_of(stored, lies[i].tag) = lies[i].place;
        assert_null(load(stored, &err));
        assert_int_equal(err.code, ERROR_BAD_MODEL);
        free(stored);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_has_a_row),
        cmocka_unit_test(tags_rise),
        cmocka_unit_test(fields_may_move_come_and_go),
        cmocka_unit_test(a_layout_that_lies_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
