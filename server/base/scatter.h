// What specks and strands share: numbers that depend only on a seed and an item, and frames.
#pragma once
#include <stdint.h>

#include "base/affine.h"

// One step of the SplitMix64 generator, which also serves as a hash.
static inline uint64_t scatter_bits(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

// The next number of a stream, in [0, 1).
static inline double scatter_next(uint64_t *stream)
{
    return (double)(int64_t)(scatter_bits(*stream += 0x9e3779b97f4a7c15u) >> 11) * 0x1p-53;
}

static inline uint64_t scatter_stream(uint32_t seed, uint32_t item)
{
    uint64_t key = (uint64_t)seed << 32 | item;
    return (uint64_t)(scatter_next(&key) * 0x1p53);
}

// Some unit vector at right angles to the unit vector `axis`.
static inline struct vec3 scatter_across(struct vec3 axis)
{
    struct vec3 other = fabs(axis.x) < 0.7 ? (struct vec3){1, 0, 0} : (struct vec3){0, 1, 0};
    return vec3_unit(vec3_cross(axis, other));
}

// `across`, turned about `axis`. Both are of unit length, and at right angles.
static inline struct vec3 scatter_turn(struct vec3 axis, struct vec3 across, double angle)
{
    return vec3_add(vec3_scale(across, cos(angle)),
                    vec3_scale(vec3_cross(axis, across), sin(angle)));
}

// `across` and its two turns by a third of a circle, anticlockwise about `axis`.
static inline void scatter_spokes(struct vec3 axis, struct vec3 across, struct vec3 spokes[3])
{
    struct vec3 back = vec3_scale(across, -0.5);
    struct vec3 aside = vec3_scale(vec3_cross(axis, across), sqrt(0.75));
    spokes[0] = across;
    spokes[1] = vec3_add(back, aside);
    spokes[2] = vec3_sub(back, aside);
}

static inline void scatter_store(float *out, struct vec3 v)
{
    out[0] = (float)v.x;
    out[1] = (float)v.y;
    out[2] = (float)v.z;
}
