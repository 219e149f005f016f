// Vectors at right angles to an axis.
#pragma once
#include "core/base/affine.h"

// Some unit vector at right angles to the unit vector `axis`.
static inline struct vec3 basis_across(struct vec3 axis)
{
    struct vec3 other = fabs(axis.x) < 0.7 ? (struct vec3){1, 0, 0} : (struct vec3){0, 1, 0};
    return vec3_unit(vec3_cross(axis, other));
}

// `across`, turned about `axis`. Both are of unit length, and at right angles.
static inline struct vec3 basis_turn(struct vec3 axis, struct vec3 across, double angle)
{
    return vec3_add(vec3_scale(across, cos(angle)),
                    vec3_scale(vec3_cross(axis, across), sin(angle)));
}

// `across` and its two turns by a third of a circle, anticlockwise about `axis`.
static inline void basis_spokes(struct vec3 axis, struct vec3 across, struct vec3 spokes[3])
{
    struct vec3 back = vec3_scale(across, -0.5);
    struct vec3 aside = vec3_scale(vec3_cross(axis, across), sqrt(0.75));
    spokes[0] = across;
    spokes[1] = vec3_add(back, aside);
    spokes[2] = vec3_sub(back, aside);
}
