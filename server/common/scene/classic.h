// The classic shading model, which is that of OpenGL's fixed-function pipeline; docs/classic.md
// explains each member. Its colours are display values, and are added up as they are.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "core/base/affine.h"
#include "proto/limits.h"

enum classic_mapping { MAPPING_UV, MAPPING_CUBE, MAPPING_CAPSULE };
enum classic_blending { BLENDING_ONCE, BLENDING_TWICE, BLENDING_ADDITIVE };

struct classic_material {
    float diffuse[3]; // With a negative first value, the physical material's colour serves.
    float specular, shininess, emission, reflectance, back_opacity;
    float texture_scale[3], texture_offset[2];
    int mapping; // enum classic_mapping.
    bool lit, decoded;
};

#define CLASSIC_MATERIAL_NONE                                                     \
    {                                                                             \
        .diffuse = {-1}, .shininess = 64, .texture_scale = {1, 1, 1}, .lit = true \
    }

struct classic_light {
    struct vec3 position;
    struct vec3 direction; // In which the light travels; of unit length.
    float ambient[3], diffuse[3], specular[3], attenuation[3];
    float cutoff_deg, exponent; // The first is negative if its rays are parallel.
    bool headlight, shadows;
};

struct classic_fog {
    bool on;
    double start, end;
    float color[3];
};

struct classic_haze {
    bool on;
    struct vec3 position, normal; // Of the ground. The second is of unit length.
    double width;
    float color[3];
};

struct classic {
    bool on, reflections, multisample;
    int blending; // enum classic_blending.
    float ambient[3];
    uint64_t sky; // A model whose first image it is, or 0.
    struct classic_fog fog;
    struct classic_haze haze;
    int shadow_size;
    double shadow_reach, shadow_scale;
    uint32_t count;
    struct classic_light lights[LIMIT_CLASSIC_LIGHTS];
};
