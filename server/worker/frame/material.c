#include "worker/frame/material.h"

#include <GLES3/gl31.h>

#include "common/model/texel.h"

enum { UNIFORM_MATERIAL = 1, UNIFORM_MAP_SHARE, UNIFORM_MAPPING };

// The features of the maps are in the order of the slots.
static uint32_t map_feature(int slot)
{
    return (uint32_t)FEATURE_TEXTURED << slot;
}

static bool is_recoloured(const struct instance *instance)
{
    return instance->record->override.color[0] >= 0 || instance->texture;
}

static float chosen(float override, float own)
{
    return override >= 0 ? override : own;
}

static const float *emissive_of(const struct instance *instance)
{
    const float *override = instance->record->override.emissive;
    return override[0] >= 0 ? override : instance->mesh->material->emissive;
}

// Without the object's opacity.
static uint32_t own_alpha_traits(const struct instance *instance, uint32_t traits)
{
    const struct model_material *material = instance->mesh->material;
    if (instance->texture) {
        const struct model *image = instance->texture->model;
        bool holed = ((const struct model_image *)model_items(image, image->images))->has_alpha;
        return holed ? FEATURE_CUTOUT : 0;
    }
    // Without a map or vertex colours an alpha of 1 is plain opaque, whatever the mode says.
    bool varies = traits & (FEATURE_TEXTURED | FEATURE_VERTEX_COLORS);
    float alpha = chosen(instance->record->override.opacity, material->color[3]);
    if (material->alpha == MODEL_ALPHA_OPAQUE || (!varies && alpha >= 1)) {
        return 0;
    }
    return material->alpha == MODEL_ALPHA_MASK ? FEATURE_CUTOUT : FEATURE_BLENDED;
}

static uint32_t alpha_traits(const struct instance *instance, uint32_t traits)
{
    uint32_t own = own_alpha_traits(instance, traits);
    float opacity = instance->record->override.opacity;
    bool faded = opacity >= 0 && opacity < 1 && own != FEATURE_BLENDED;
    return faded ? own | FEATURE_BLENDED | FEATURE_EVEN_ALPHA : own;
}

static uint32_t own_maps(const struct instance *instance)
{
    const struct material_override *override = &instance->record->override;
    const struct model_material *material = instance->mesh->material;
    uint32_t traits = 0;
    for (int slot = 0; slot < MODEL_SLOT_COUNT; slot++) {
        traits |= material->textures[slot].image != MODEL_NONE ? map_feature(slot) : 0;
    }
    if (is_recoloured(instance)) {
        traits &= ~(uint32_t)FEATURE_TEXTURED;
    }
    if (override->emissive[0] >= 0) {
        traits &= ~(uint32_t)FEATURE_EMISSIVE_MAP;
    }
    if (override->roughness >= 0 && override->metalness >= 0) {
        traits &= ~(uint32_t)FEATURE_METAL_ROUGH_MAP;
    }
    return traits;
}

uint32_t material_traits(const struct instance *instance)
{
    const struct material_override *override = &instance->record->override;
    const struct mesh *mesh = instance->mesh;
    const struct model_material *material = mesh->material;
    uint32_t traits = own_maps(instance) | (instance->texture ? FEATURE_TEXTURED : 0);
    if (mesh->shape.colors && !is_recoloured(instance)) {
        traits |= FEATURE_VERTEX_COLORS;
    }
    const float *emissive = emissive_of(instance);
    traits = emissive[0] + emissive[1] + emissive[2] > 0 ? traits | FEATURE_EMISSIVE
                                                         : traits & ~(uint32_t)FEATURE_EMISSIVE_MAP;
    if (material->unlit && override->roughness < 0 && override->metalness < 0) {
        traits &= ~(uint32_t)(FEATURE_METAL_ROUGH_MAP | FEATURE_NORMAL_MAP | FEATURE_OCCLUSION_MAP);
    } else {
        bool glossy = (traits & FEATURE_METAL_ROUGH_MAP) ||
                      chosen(override->roughness, material->roughness) < 1 ||
                      chosen(override->metalness, material->metalness) > 0;
        traits |= FEATURE_LIT | (glossy ? FEATURE_GLOSSY : 0);
    }
    if (traits & FEATURE_METAL_ROUGH_MAP) {
        traits |= (override->roughness >= 0 ? TRAIT_OWN_ROUGHNESS : 0) |
                  (override->metalness >= 0 ? TRAIT_OWN_METALNESS : 0);
    }
    traits |= (traits & MATERIAL_MAPS) && mesh->shape.uv[1] ? FEATURE_SECOND_UV : 0;
    return traits | alpha_traits(instance, traits);
}

uint32_t material_outline_features(uint32_t traits)
{
    const uint32_t sources =
        FEATURE_TEXTURED | FEATURE_VERTEX_COLORS | FEATURE_SECOND_UV | FEATURE_EVEN_ALPHA;
    uint32_t cutting =
        traits & FEATURE_EVEN_ALPHA ? FEATURE_CUTOUT : FEATURE_CUTOUT | FEATURE_BLENDED;
    return traits & cutting ? FEATURE_CUTOUT | (traits & sources) : 0;
}

static float opacity_of(const struct instance *instance)
{
    return chosen(instance->record->override.opacity,
                  instance->texture ? 1 : instance->mesh->material->color[3]);
}

static float cutoff_of(const struct instance *instance, uint32_t traits, float blend_cutoff)
{
    return !(traits & FEATURE_CUTOUT) ? blend_cutoff
           : instance->texture        ? 0.5f
                                      : instance->mesh->material->alpha_cutoff;
}

static const struct model_texture whole_image = {.transform = {{1, 0, 0}, {0, 1, 0}}};

struct material_map material_map(const struct instance *instance, enum model_slot slot)
{
    return slot == MODEL_SLOT_COLOR && instance->texture
               ? (struct material_map){instance->texture, &whole_image}
               : (struct material_map){instance->model, &instance->mesh->material->textures[slot]};
}

// One value of an attribute that has `width` for each vertex.
static double interpolated(const float *values, size_t width, const uint32_t corners[3],
                           const double barycentrics[3])
{
    return values[width * corners[0]] * barycentrics[0] +
           values[width * corners[1]] * barycentrics[1] +
           values[width * corners[2]] * barycentrics[2];
}

bool material_is_solid(const struct instance *instance, uint32_t traits, uint32_t triangle,
                       const double barycentrics[3])
{
    const struct mesh_shape *shape = &instance->mesh->shape;
    const uint32_t *corners = &shape->triangles[3 * (size_t)triangle];
    uint32_t features = material_outline_features(traits);
    double alpha = features & FEATURE_EVEN_ALPHA ? 1 : opacity_of(instance);
    if ((features & FEATURE_VERTEX_COLORS) && !(features & FEATURE_EVEN_ALPHA)) {
        alpha *= interpolated(shape->colors + 3, 4, corners, barycentrics);
    }
    if (features & FEATURE_TEXTURED) {
        struct material_map map = material_map(instance, MODEL_SLOT_COLOR);
        const struct model_texture *texture = map.sampling;
        const float *given = shape->uv[texture->uv_set];
        double u = given ? interpolated(given, 2, corners, barycentrics) : 0,
               v = given ? interpolated(given + 1, 2, corners, barycentrics) : 0, uv[2];
        for (int i = 0; i < 2; i++) {
            const float *row = texture->transform[i];
            uv[i] = (row[0] * u + row[1] * v + row[2]) *
                    (instance->texture ? instance->record->override.repeat[i] : 1);
        }
        alpha *= texel_alpha(map.model->model, texture, uv);
    }
    return !features || alpha >= cutoff_of(instance, traits, MATERIAL_LABEL_ALPHA);
}

void material_describe(const struct instance *instance, struct instance_attributes *out)
{
    const struct material_override *override = &instance->record->override;
    const struct model_material *material = instance->mesh->material;
    const float *emissive = emissive_of(instance);
    for (int i = 0; i < 3; i++) {
        out->color[i] = override->color[0] >= 0 ? override->color[i]
                        : instance->texture     ? 1
                                                : material->color[i];
        out->normal_columns[i][3] = emissive[i];
    }
    out->color[3] = opacity_of(instance);
    out->roughness = chosen(override->roughness, material->roughness);
    out->metalness = chosen(override->metalness, material->metalness);
    for (int i = 0; i < 2; i++) {
        out->repeat[i] = instance->texture ? override->repeat[i] : 1;
    }
}

static void describe_mapping(const struct model_texture *texture, float rows[3][4])
{
    for (size_t row = 0; row < 2; row++) {
        memcpy(&rows[row][2 * texture->uv_set], texture->transform[row], 2 * sizeof(float));
        rows[2][row] = texture->transform[row][2];
    }
}

int material_bind(struct models *models, const struct instance *instance, uint32_t traits,
                  uint32_t features, float blend_cutoff)
{
    const struct model_material *material = instance->mesh->material;
    float mapping[MODEL_SLOT_COUNT][3][4] = {0};
    int uploads = 0, slots = 0;
    for (int slot = 0; slot < MODEL_SLOT_COUNT; slot++) {
        if (features & map_feature(slot)) {
            struct material_map map = material_map(instance, slot);
            uploads += models_bind_texture(models, map.model, map.sampling, slot);
            describe_mapping(map.sampling, mapping[slot]);
            slots = slot + 1;
        }
    }
    if (slots > 0) {
        glUniform4fv(programs_uniform(UNIFORM_MAPPING), 3 * slots, &mapping[0][0][0]);
    }
    if (features & (FEATURE_CUTOUT | FEATURE_NORMAL_MAP | FEATURE_OCCLUSION_MAP)) {
        glUniform4f(programs_uniform(UNIFORM_MATERIAL), cutoff_of(instance, traits, blend_cutoff),
                    material->normal_scale, material->occlusion_strength, 0);
    }
    if (features & FEATURE_METAL_ROUGH_MAP) {
        glUniform2f(programs_uniform(UNIFORM_MAP_SHARE), !(traits & TRAIT_OWN_ROUGHNESS),
                    !(traits & TRAIT_OWN_METALNESS));
    }
    return uploads;
}
