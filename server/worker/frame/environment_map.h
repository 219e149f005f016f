// Light from all around, made ready for shading. No GL. Directions are in the world's axes, Z up.
#pragma once
#include "common/model/model.h"

struct sky {
    struct vec3 towards_sun; // Of unit length.
    double haze;             // 0..1.
    float ground[3];         // Linear albedo.
};

enum { SURROUNDINGS_SIDE = 128, SURROUNDINGS_LEVELS = 6 };

struct surroundings {
    // What a matt white surface with unit normal (x, y, z) shows: the sum of these rows times
    // 1, x, y, z, xy, yz, xz, xx - yy and 3zz - 1.
    float matt[9][3];
    // A cube map in GL's order of faces and texels, sampled with world directions. Level n has
    // SURROUNDINGS_SIDE >> n texels a side, each of three floats, face after face. It is blurred
    // for a GGX roughness (glTF's, before squaring) of n / (SURROUNDINGS_LEVELS - 1).
    float *levels[SURROUNDINGS_LEVELS];
};

// `image` is equirectangular: its middle looks along +X, its left half towards +Y, and its top is
// +Z. It may be sRGB or half-float.
void surroundings_from_image(struct surroundings *surroundings, const struct model *model,
                             const struct model_image *image);

// A clear sky with a glow around the sun but no disc, which darkens as the sun sets. With the sun
// high, a matt white surface that faces up shows about 0.35.
void surroundings_from_sky(struct surroundings *surroundings, const struct sky *sky);

void surroundings_finish(struct surroundings *surroundings);
