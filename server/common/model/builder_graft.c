// Copies the pieces of one baked model into another.
#include <string.h>

#include "common/model/builder_state.h"
#include "proto/limits.h"

static void copy_span(struct builder *builder, const struct model *from, struct model_span *span,
                      size_t size)
{
    *span = builder_store(builder, model_items(from, *span), span->count, size);
}

// A robot's meshes often share one atlas, which is then stored once.
static uint32_t copy_image(struct builder *builder, const struct model *from,
                           const struct model_image *image)
{
    enum { MOST_COMPARED = 256 };
    for (uint32_t i = 0; i < MIN(builder->images.count, (size_t)MOST_COMPARED); i++) {
        const struct model_image *held = &builder->images.items[i];
        if (held->width == image->width && held->height == image->height &&
            held->srgb == image->srgb && held->has_alpha == image->has_alpha &&
            held->levels.count == image->levels.count &&
            memcmp(builder->block.items + held->levels.offset, model_items(from, image->levels),
                   image->levels.count) == 0) {
            return i;
        }
    }
    uint32_t index = builder->images.count;
    ARRAY_RESIZE(builder->images, index + 1);
    struct model_image *copy = memcpy(&builder->images.items[index], image, sizeof *image);
    copy_span(builder, from, &copy->levels, 1);
    return index;
}

uint32_t builder_copy_materials(struct builder *builder, const struct model *from)
{
    uint32_t first = builder->materials.count;
    uint32_t *places = memory_zeroed(from->images.count + 1, sizeof *places);
    const struct model_image *images = model_items(from, from->images);
    for (size_t i = 0; i < from->images.count; i++) {
        places[i] = copy_image(builder, from, &images[i]);
    }
    const struct model_material *materials = model_items(from, from->materials);
    for (size_t i = 0; i < from->materials.count; i++) {
        struct model_material material = materials[i];
        for (int slot = 0; slot < MODEL_SLOT_COUNT; slot++) {
            uint32_t *image = &material.textures[slot].image;
            *image = *image == MODEL_NONE ? MODEL_NONE : places[*image];
        }
        builder_add_material(builder, &material);
    }
    free(places);
    return first;
}

bool builder_copy_mesh(struct builder *builder, const struct model *from, uint32_t mesh,
                       uint32_t material, bool with_colors, uint32_t *index, struct error *err)
{
    struct model_mesh copy = ((const struct model_mesh *)model_items(from, from->meshes))[mesh];
    builder->triangle_count += copy.triangles.count;
    if (builder->triangle_count > LIMIT_MODEL_TRIANGLES) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED, "a model has at most %d triangles",
                          LIMIT_MODEL_TRIANGLES);
    }
    copy.material = material;
    copy.morph_count = 0;
    copy.colors = with_colors ? copy.colors : (struct model_span){0};
    copy.joints = copy.weights = copy.morph_positions = copy.morph_normals = (struct model_span){0};
    copy_span(builder, from, &copy.positions, sizeof(float[3]));
    copy_span(builder, from, &copy.normals, sizeof(float[3]));
    for (int set = 0; set < MODEL_UV_SETS; set++) {
        copy_span(builder, from, &copy.uv[set], sizeof(float[2]));
    }
    copy_span(builder, from, &copy.colors, sizeof(float[4]));
    copy_span(builder, from, &copy.triangles, sizeof(uint32_t[3]));
    *index = builder->meshes.count;
    ARRAY_PUSH(builder->meshes, copy);
    ARRAY_PUSH(builder->rigs, (struct builder_rig){0});
    return true;
}
