#include "worker/frame/material.h"

#define SIMD_LANES 1
#include "worker/frame/alpha_test.h"

static float chosen(float override, float own)
{
    return override >= 0 ? override : own;
}

static void choose_maps(struct material *material, const struct material_override *override)
{
    bool emits = material->emits && override->emissive[0] < 0;
    const bool wanted[MODEL_SLOT_COUNT] = {[MODEL_SLOT_COLOR] = override->color[0] < 0,
                                           [MODEL_SLOT_METAL_ROUGH] =
                                               material->lit &&
                                               (override->roughness < 0 || override->metalness < 0),
                                           [MODEL_SLOT_NORMAL] = material->lit,
                                           [MODEL_SLOT_OCCLUSION] = material->lit,
                                           [MODEL_SLOT_EMISSIVE] = emits};
    unsigned maps = material->texture ? 1u << MODEL_SLOT_COLOR : 0;
    for (int slot = 0; slot < MODEL_SLOT_COUNT; slot++) {
        maps |= (unsigned)(wanted[slot] && material->source->textures[slot].image != MODEL_NONE)
                << slot;
    }
    material->maps = maps;
    if (material_has_map(material, MODEL_SLOT_METAL_ROUGH)) {
        material->glossy = true;
        material->own_roughness = override->roughness >= 0;
        material->own_metalness = override->metalness >= 0;
    }
}

static void choose_alpha_mode(struct material *material, float opacity)
{
    if (material->texture) {
        const struct model *image = material->texture->model;
        material->cutout =
            ((const struct model_image *)model_items(image, image->images))->has_alpha;
    } else if (material_has_map(material, MODEL_SLOT_COLOR) || material->vertex_colors ||
               material->color[3] < 1) { // Otherwise it is opaque, whatever its mode says.
        material->cutout = material->source->alpha == MODEL_ALPHA_MASK;
        material->blended = material->source->alpha == MODEL_ALPHA_BLEND;
    }
    if (opacity >= 0 && opacity < 1 && !material->blended) {
        material->blended = material->even_alpha = true;
    }
}

struct material material_of(const struct instance *instance)
{
    const struct material_override *override = &instance->record->override;
    const struct mesh_shape *shape = &instance->mesh->shape;
    const struct model_material *source = instance->mesh->material;
    static const float white[] = {1, 1, 1, 1};
    const float *color = instance->texture ? white : source->color;
    struct material material = {.color[3] = chosen(override->opacity, color[3]),
                                .roughness = chosen(override->roughness, source->roughness),
                                .metalness = chosen(override->metalness, source->metalness),
                                .source = source,
                                .model = instance->model,
                                .texture = instance->texture,
                                .kind = 0};
    memcpy(material.color, override->color[0] >= 0 ? override->color : color, sizeof(float[3]));
    memcpy(material.emissive, override->emissive[0] >= 0 ? override->emissive : source->emissive,
           sizeof material.emissive);
    memcpy(material.repeat, instance->texture ? override->repeat : white, sizeof material.repeat);
    material.lit = !source->unlit || override->roughness >= 0 || override->metalness >= 0;
    material.glossy = material.lit && (material.roughness < 1 || material.metalness > 0);
    material.emits = material.emissive[0] + material.emissive[1] + material.emissive[2] > 0;
    material.vertex_colors = shape->colors && override->color[0] < 0 && !instance->texture;
    choose_maps(&material, override);
    material.second_uv = material.maps && shape->uv[1];
    choose_alpha_mode(&material, override->opacity);
    material.cutout &= !(instance->texture && override->classic.diffuse[0] >= 0);
    return material;
}

void material_keep_outline(struct material *material)
{
    material->maps &= 1u << MODEL_SLOT_COLOR;
    material->lit = material->glossy = material->emits = false;
    material->own_roughness = material->own_metalness = false;
    material->kind = material->cutout || material->blended ? material->kind : 0;
}

float material_cutoff(const struct material *material, float blend_cutoff)
{
    return !material->cutout   ? blend_cutoff
           : material->texture ? 0.5f
                               : material->source->alpha_cutoff;
}

struct material_map material_map(const struct material *material, enum model_slot slot)
{
    static const struct model_texture whole_image = {.transform = {{1, 0, 0}, {0, 1, 0}}};
    return slot == MODEL_SLOT_COLOR && material->texture
               ? (struct material_map){material->texture, &whole_image}
               : (struct material_map){material->model, &material->source->textures[slot]};
}

bool material_is_solid(const struct material *material, const struct mesh *mesh, uint32_t triangle,
                       const double barycentrics[3])
{
    const uint32_t *corners = &mesh->shape.triangles[3 * (size_t)triangle];
    const vint vertices[] = {viload(corners), viload(corners + 1), viload(corners + 2)};
    const vdouble weights[] = {{barycentrics[0]}, {barycentrics[1]}, {barycentrics[2]}};
    return !material_has_holes(material) ||
           alpha_test(material, mesh, vertices, weights, MATERIAL_LABEL_ALPHA)[0];
}
