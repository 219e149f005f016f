// A mesh's material with its object's overrides, as shader features and as the values they read.
#pragma once
#include "worker/frame/frame.h"
#include "worker/gl/attributes.h"
#include "worker/gl/programs.h"

// Where a blended surface counts as solid.
#define MATERIAL_LABEL_ALPHA 0.02f
#define MATERIAL_SHADOW_ALPHA 0.5f

enum {
    MATERIAL_MAPS = FEATURE_TEXTURED | FEATURE_METAL_ROUGH_MAP | FEATURE_NORMAL_MAP |
                    FEATURE_OCCLUSION_MAP | FEATURE_EMISSIVE_MAP
};

// Beside the features of enum feature: which of the map's channels an override has replaced.
#define TRAIT_OWN_ROUGHNESS (1u << 30)
#define TRAIT_OWN_METALNESS (1u << 31)

// The features that drawing it in colour takes, and the traits. Instances of one mesh and texture
// that agree in these can share a call.
uint32_t material_traits(const struct instance *instance);

// Those of them that matter where only the outline does.
uint32_t material_outline_features(uint32_t traits);

// What the shaders decide for a cut-out in the labels, at the point of a triangle that has these
// shares of its corners.
bool material_is_solid(const struct instance *instance, uint32_t traits, uint32_t triangle,
                       const double barycentrics[3]);

struct material_map {
    struct loaded_model *model; // That has the image.
    const struct model_texture *sampling;
};

struct material_map material_map(const struct instance *instance, enum model_slot slot);

void material_describe(const struct instance *instance, struct instance_attributes *out);

// Binds the maps and sets the uniforms that the current program's `features` read. A blended
// surface that is drawn as a cut-out is cut at `blend_cutoff`. Returns how many images it uploaded.
int material_bind(struct models *models, const struct instance *instance, uint32_t traits,
                  uint32_t features, float blend_cutoff);
