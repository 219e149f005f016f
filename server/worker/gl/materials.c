#include "worker/gl/materials.h"

#include <GLES3/gl31.h>

#include "worker/gl/textures.h"
#include "worker/plan/uniforms.h"

enum { UNIFORM_MATERIAL = 1, UNIFORM_MAP_SHARE, UNIFORM_MAPPING, UNIFORM_PORTAL_TEXTURE = 28 };
enum { PORTAL_TEXTURE_UNIT = 9 };

static uint32_t alpha_sources(const struct material *material)
{
    return (material_has_map(material, MODEL_SLOT_COLOR) ? FEATURE_TEXTURED : 0) |
           (material->vertex_colors ? FEATURE_VERTEX_COLORS : 0) |
           (material->second_uv ? FEATURE_SECOND_UV : 0) |
           (material->even_alpha ? FEATURE_EVEN_ALPHA : 0);
}

uint32_t materials_outline_features(const struct material *material)
{
    return material_has_holes(material) ? FEATURE_CUTOUT | alpha_sources(material) : 0;
}

uint32_t materials_color_features(const struct draw_item *item)
{
    const struct material *material = &item->material;
    const struct portal_texture *shown = item->portal_texture;
    // The features of the maps are in the order of the slots.
    return (uint32_t)material->maps << FEATURE_BIT_TEXTURED | alpha_sources(material) |
           (material->lit ? FEATURE_LIT : 0) | (material->glossy ? FEATURE_GLOSSY : 0) |
           (material->emits ? FEATURE_EMISSIVE : 0) | (material->cutout ? FEATURE_CUTOUT : 0) |
           (material->blended ? FEATURE_BLENDED : 0) | (item->ranged ? FEATURE_RANGED : 0) |
           (!shown       ? 0
            : shown->row ? FEATURE_PORTAL_TEXTURE
                         : FEATURE_PLANAR) |
           (shown && shown->has_effects ? FEATURE_PORTAL_EFFECTS : 0);
}

static void bind_portal_texture(const struct gl_renderer *gl, const struct portal_texture *texture)
{
    struct portal_uniforms block =
        uniforms_for_portal(texture, gl->plan.list.params.camera, gl->frame->snapshot->time);
    programs_set(UNIFORM_PORTAL_TEXTURE, (const float *)&block, sizeof block / sizeof(float));
    glActiveTexture(GL_TEXTURE0 + PORTAL_TEXTURE_UNIT);
    glBindTexture(GL_TEXTURE_2D, gl->portal_textures.items[texture->slot]);
}

static void describe_mapping(const struct model_texture *texture, float rows[3][4])
{
    for (size_t row = 0; row < 2; row++) {
        memcpy(&rows[row][2 * texture->uv_set], texture->transform[row], 2 * sizeof(float));
        rows[2][row] = texture->transform[row][2];
    }
}

void materials_bind(struct gl_renderer *gl, const struct draw_item *item, uint32_t features)
{
    const struct material *material = &item->material;
    float mapping[MODEL_RASTERISED_SLOTS][3][4] = {0};
    int slots = 0;
    for (int slot = 0; slot < MODEL_RASTERISED_SLOTS; slot++) {
        if (features >> (FEATURE_BIT_TEXTURED + slot) & 1) {
            struct material_map map = material_map(material, slot);
            textures_bind(gl, map, slot);
            describe_mapping(map.sampling, mapping[slot]);
            slots = slot + 1;
        }
    }
    if (slots > 0) {
        programs_set(UNIFORM_MAPPING, (const float *)mapping, 12 * (size_t)slots);
    }
    if (features & (FEATURE_CUTOUT | FEATURE_NORMAL_MAP | FEATURE_OCCLUSION_MAP |
                    FEATURE_METAL_ROUGH_MAP | FEATURE_EMISSIVE_MAP)) {
        bool shadow = gl->plan.list.params.purpose == PURPOSE_SHADOW;
        const float values[] = {
            material_cutoff(material, shadow ? MATERIAL_SHADOW_ALPHA : MATERIAL_LABEL_ALPHA),
            material->source->normal_scale, material->source->occlusion_strength,
            material->all_repeat};
        programs_set(UNIFORM_MATERIAL, values, 4);
    }
    if (features & FEATURE_METAL_ROUGH_MAP) {
        programs_set(UNIFORM_MAP_SHARE,
                     (float[]){!material->own_roughness, !material->own_metalness}, 2);
    }
    if (item->portal_texture) {
        bind_portal_texture(gl, item->portal_texture);
    }
}
