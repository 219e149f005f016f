// Materials, their textures and samplers.
#include <stdio.h>
#include <string.h>

#include "import/gltf_state.h"

enum { NEAREST = 9728, CLAMP_TO_EDGE = 33071, MIRRORED_REPEAT = 33648 };

struct draft {
    struct model_material material;
    uint32_t uv_sets[MODEL_UV_SETS];
    size_t uv_set_count;
};

static enum model_wrap wrap_of(size_t mode)
{
    return mode == CLAMP_TO_EDGE     ? MODEL_WRAP_CLAMP
           : mode == MIRRORED_REPEAT ? MODEL_WRAP_MIRROR
                                     : MODEL_WRAP_REPEAT;
}

static void read_transform(struct gltf *gltf, const cJSON *json, struct model_texture *texture)
{
    double offset[2] = {0, 0}, scale[2] = {1, 1}, angle = gltf_number(gltf, json, "rotation", 0);
    gltf_numbers(gltf, json, "offset", offset, 2);
    gltf_numbers(gltf, json, "scale", scale, 2);
    const float rows[2][3] = {{scale[0] * cos(angle), scale[1] * sin(angle), offset[0]},
                              {-scale[0] * sin(angle), scale[1] * cos(angle), offset[1]}};
    memcpy(texture->transform, rows, sizeof rows);
}

static uint32_t add_image(struct gltf *gltf, const cJSON *texture, bool srgb)
{
    struct gltf_item *image = gltf_follow(gltf, GLTF_IMAGES, texture, "source");
    if (!image) {
        builder_warn(gltf->import->builder, "a texture has no PNG or JPEG image");
        return MODEL_NONE;
    }
    char number[32];
    snprintf(number, sizeof number, "images[%td]", image - gltf->tables[GLTF_IMAGES].items);
    struct bytes data = gltf_image_data(gltf, image);
    struct images_source source = {image->file_name ? image->file_name : number, data};
    return images_add(&gltf->import->images, &source, NULL, srgb).index;
}

// Returns the baked set that holds TEXCOORD_`wanted`, or MODEL_UV_SETS if none is left.
static uint32_t claim_uv_set(struct draft *draft, uint32_t wanted)
{
    uint32_t set = 0;
    while (set < draft->uv_set_count && draft->uv_sets[set] != wanted) {
        set++;
    }
    if (set == draft->uv_set_count && set < MODEL_UV_SETS) {
        draft->uv_sets[draft->uv_set_count++] = wanted;
    }
    return set;
}

static void read_texture(struct gltf *gltf, const cJSON *info, enum model_slot slot,
                         struct draft *draft)
{
    const struct gltf_item *texture = gltf_follow(gltf, GLTF_TEXTURES, info, "index");
    if (!texture) {
        return;
    }
    const cJSON *transform = gltf_extension(info, "KHR_texture_transform");
    uint32_t set = claim_uv_set(
        draft, gltf_count(gltf, transform, "texCoord", gltf_count(gltf, info, "texCoord", 0)));
    if (set == MODEL_UV_SETS) {
        builder_warn(gltf->import->builder,
                     "a texture is left out: a material may use %d sets of texture coordinates",
                     MODEL_UV_SETS);
        return;
    }
    struct model_texture *out = &draft->material.textures[slot];
    out->uv_set = set;
    out->image =
        add_image(gltf, texture->json, slot == MODEL_SLOT_COLOR || slot == MODEL_SLOT_EMISSIVE);
    if (transform) {
        read_transform(gltf, transform, out);
    }
    const struct gltf_item *sampler = gltf_follow(gltf, GLTF_SAMPLERS, texture->json, "sampler");
    if (sampler) {
        out->wrap_u = wrap_of(gltf_count(gltf, sampler->json, "wrapS", 0));
        out->wrap_v = wrap_of(gltf_count(gltf, sampler->json, "wrapT", 0));
        out->nearest = gltf_count(gltf, sampler->json, "magFilter", 0) == NEAREST;
    }
}

static float unit_range(double value)
{
    return fmin(fmax(value, 0), 1);
}

static void read_surface(struct gltf *gltf, const cJSON *json, struct draft *draft)
{
    struct model_material *material = &draft->material;
    const cJSON *metal = gltf_member(json, "pbrMetallicRoughness");
    const cJSON *gloss = gltf_extension(json, "KHR_materials_pbrSpecularGlossiness");
    double color[4] = {1, 1, 1, 1};
    if (gloss) { // The retired model, as a non-metal of its diffuse colour.
        gltf_numbers(gltf, gloss, "diffuseFactor", color, 4);
        read_texture(gltf, gltf_member(gloss, "diffuseTexture"), MODEL_SLOT_COLOR, draft);
        double share = gltf_member(gloss, "specularGlossinessTexture") ? 0.5 : 1;
        material->roughness =
            unit_range(1 - share * gltf_number(gltf, gloss, "glossinessFactor", 1));
    } else {
        gltf_numbers(gltf, metal, "baseColorFactor", color, 4);
        read_texture(gltf, gltf_member(metal, "baseColorTexture"), MODEL_SLOT_COLOR, draft);
        read_texture(gltf, gltf_member(metal, "metallicRoughnessTexture"), MODEL_SLOT_METAL_ROUGH,
                     draft);
        material->metalness = unit_range(gltf_number(gltf, metal, "metallicFactor", 1));
        material->roughness = unit_range(gltf_number(gltf, metal, "roughnessFactor", 1));
    }
    for (size_t i = 0; i < 4; i++) {
        material->color[i] = unit_range(color[i]);
    }
}

static void read_emission(struct gltf *gltf, const cJSON *json, struct draft *draft)
{
    const cJSON *info = gltf_member(json, "emissiveTexture");
    const cJSON *boost = gltf_extension(json, "KHR_materials_emissive_strength");
    double color[3] = {0}, strength = gltf_number(gltf, boost, "emissiveStrength", 1);
    gltf_numbers(gltf, json, "emissiveFactor", color, 3);
    read_texture(gltf, info, MODEL_SLOT_EMISSIVE, draft);
    if (info && draft->material.textures[MODEL_SLOT_EMISSIVE].image == MODEL_NONE) {
        return; // Without its map the whole surface would glow.
    }
    for (size_t i = 0; i < 3; i++) {
        draft->material.emissive[i] = fmax(color[i] * strength, 0);
    }
}

static void read_material(struct gltf *gltf, const cJSON *json, struct draft *draft)
{
    struct model_material *material = &draft->material;
    read_surface(gltf, json, draft);
    read_emission(gltf, json, draft);

    const cJSON *normal = gltf_member(json, "normalTexture");
    read_texture(gltf, normal, MODEL_SLOT_NORMAL, draft);
    material->normal_scale = gltf_number(gltf, normal, "scale", 1);
    const cJSON *occlusion = gltf_member(json, "occlusionTexture");
    read_texture(gltf, occlusion, MODEL_SLOT_OCCLUSION, draft);
    material->occlusion_strength = unit_range(gltf_number(gltf, occlusion, "strength", 1));

    const char *mode = gltf_text(json, "alphaMode");
    material->alpha = strcmp(mode, "MASK") == 0    ? MODEL_ALPHA_MASK
                      : strcmp(mode, "BLEND") == 0 ? MODEL_ALPHA_BLEND
                                                   : MODEL_ALPHA_OPAQUE;
    material->alpha_cutoff = gltf_number(gltf, json, "alphaCutoff", 0.5);
    material->double_sided = cJSON_IsTrue(gltf_member(json, "doubleSided"));
    material->unlit = gltf_extension(json, "KHR_materials_unlit") != NULL;
}

const struct gltf_item *gltf_add_material(struct gltf *gltf, const cJSON *primitive)
{
    struct gltf_item *item = gltf_follow(gltf, GLTF_MATERIALS, primitive, "material");
    item = item ? item : &gltf->default_material;
    if (!item->ready) {
        struct draft draft = {.material = builder_default_material()};
        read_material(gltf, item->json, &draft);
        // Spare sets are kept too, for textures that an object may be given later.
        for (uint32_t set = 0; set < MODEL_UV_SETS; set++) {
            claim_uv_set(&draft, set);
        }
        memcpy(item->uv_sets, draft.uv_sets, sizeof item->uv_sets);
        item->index = builder_add_material(gltf->import->builder, &draft.material);
        item->ready = true;
    }
    return item;
}
