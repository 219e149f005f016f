// Turns the materials of glTF's extensions into the metallic-roughness ones that are drawn: factor
// by factor, or texel by texel where they have maps.
#pragma once
#include "importer/bake/images.h"

enum gltf_layer {
    GLTF_LAYER_COLOR, // The base colour, or the diffuse one.
    GLTF_LAYER_PBR,   // Roughness in green and metalness in blue; or specular, and glossiness.
    GLTF_LAYER_TRANSMISSION, // In red.
    GLTF_LAYERS
};

// Each layer is its map, if it has one, times its factors. Colours are linear.
struct gltf_layers {
    struct images_source maps[GLTF_LAYERS]; // Without a name if there is none.
    float factors[GLTF_LAYERS][4];
    bool specular_glossiness, transmits;
    enum model_alpha alpha; // As the file has it.
    float alpha_cutoff;
};

// Sets the material's colour, roughness and metalness, and the images of their two textures.
void gltf_convert(struct images *images, const struct gltf_layers *layers,
                  struct model_material *material);
