// Makes the meshes that have twins one-sided.
#include <string.h>

#include "common/model/builder_state.h"
#include "common/model/twins.h"
#include "common/model/weld.h"
#include "proto/limits.h"

// Stores a span's items again, with copies of those that `picks` names after each run of `count`.
// Returns the first run's copies.
static void *extend(struct builder *builder, struct model_span *span, size_t size, size_t count,
                    const uint32_t *picks, size_t pick_count)
{
    struct model_span old = *span;
    size_t runs = old.count / count;
    if (runs == 0) {
        return NULL;
    }
    uint8_t *out = builder_reserve(builder, runs * (count + pick_count), size, span);
    for (size_t run = 0; run < runs; run++) {
        const uint8_t *items = builder->block.items + old.offset + run * count * size;
        uint8_t *own = memcpy(out + run * (count + pick_count) * size, items, count * size);
        weld_gather(own + count * size, items, size, picks, pick_count);
    }
    return out + count * size;
}

static void extend_negated(struct builder *builder, struct model_span *span, size_t count,
                           const uint32_t *picks, size_t pick_count)
{
    float *copies = extend(builder, span, sizeof(float[3]), count, picks, pick_count);
    for (size_t run = 0; run < span->count / (count + pick_count); run++) {
        for (size_t i = 0; i < 3 * pick_count; i++) {
            copies[3 * run * (count + pick_count) + i] *= -1;
        }
    }
}

// `lone` are the triangles that get one.
static void add_backs(struct builder *builder, struct model_mesh *mesh, const uint32_t *lone,
                      size_t lone_count)
{
    size_t count = mesh->positions.count, triangles = mesh->triangles.count;
    uint32_t *corners =
        extend(builder, &mesh->triangles, sizeof(uint32_t[3]), triangles, lone, lone_count);
    struct weld used =
        weld_records(&(struct weld_column){corners, sizeof *corners}, 1, 3 * lone_count);
    uint32_t *picks = memory_zeroed(used.count, sizeof *picks);
    weld_gather(picks, corners, sizeof *picks, used.firsts, used.count);
    for (size_t i = 0; i < 3 * lone_count; i++) {
        corners[i] = (uint32_t)count + used.numbers[i - i % 3 + 2 - i % 3];
    }
    extend(builder, &mesh->positions, sizeof(float[3]), count, picks, used.count);
    extend_negated(builder, &mesh->normals, count, picks, used.count);
    for (int set = 0; set < MODEL_UV_SETS; set++) {
        extend(builder, &mesh->uv[set], sizeof(float[2]), count, picks, used.count);
    }
    extend(builder, &mesh->colors, sizeof(float[4]), count, picks, used.count);
    extend(builder, &mesh->joints, sizeof(uint16_t[4]), count, picks, used.count);
    extend(builder, &mesh->weights, sizeof(float[4]), count, picks, used.count);
    extend(builder, &mesh->morph_positions, sizeof(float[3]), count, picks, used.count);
    extend_negated(builder, &mesh->morph_normals, count, picks, used.count);
    weld_finish(&used);
    free(picks);
}

bool builder_part_twins(struct builder *builder, struct error *err)
{
    bool two_sided = false;
    ARRAY_EACH (builder->meshes, mesh) {
        two_sided |= builder->materials.items[mesh->material].double_sided;
    }
    if (!two_sided) {
        return true;
    }
    struct twins twins = twins_find(builder);
    const bool *paired = twins.paired;
    ARRAY(uint32_t) lone = {0};
    for (size_t i = 0; i < builder->meshes.count; i++) {
        struct model_mesh *mesh = &builder->meshes.items[i];
        struct model_material material = builder->materials.items[mesh->material];
        bool parts = twins.one_sided[i] && material.double_sided;
        lone.count = 0;
        for (uint32_t triangle = 0; parts && triangle < mesh->triangles.count; triangle++) {
            if (!paired[triangle]) {
                ARRAY_PUSH(lone, triangle);
            }
        }
        paired += mesh->triangles.count;
        builder->triangle_count += lone.count;
        if (lone.count > 0) {
            add_backs(builder, mesh, lone.items, lone.count);
        }
        if (parts) {
            material.double_sided = false;
            mesh->material = builder_share_material(builder, &material);
        }
    }
    free(lone.items);
    twins_finish(&twins);
    return builder->triangle_count <= LIMIT_MODEL_TRIANGLES ||
           error_fail(
               err, ERROR_LIMIT_EXCEEDED,
               "with a back for each face that has none, the model has more than %d triangles",
               LIMIT_MODEL_TRIANGLES);
}
