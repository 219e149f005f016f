// The inner loop of cull.c, compiled once for AVX2 and once for any processor.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/base/dispatch.h"

// Coverage is tested exactly for triangles that span at most this many pixel centres each way.
enum { CULL_SPAN = 5, CULL_SAMPLES = 4 };

// Where a multisampled pixel is sampled, from its centre.
struct cull_samples {
    float offsets[CULL_SAMPLES][2];
};

struct cull_mesh {
    const float *positions;
    const uint32_t *triangles;
    size_t vertex_count, triangle_count;
    float origin[3], stretch;
    float columns[4][4]; // Take a position from `origin` to (u z, v z, 1, z).

    int width, height;
    const struct cull_samples *samples; // NULL for the centre alone. With them there is no horizon.
    float behind, ahead; // Depths that are surely before, and surely past, the near plane.
    // The driver's vertex is within snap + rounding / z pixels of ours, and its z within
    // depth_error.
    float snap, rounding, depth_error;
    float hidden_side; // The sign of a back face's area; 0 if both sides are drawn.
    float *horizon;    // For each pixel, 1 / z of something that surely covers it. May be NULL.
};

// A triangle that may change a pixel.
struct survivor {
    uint32_t triangle;
    uint32_t corner; // The index of a pixel.
    uint32_t covers; // A bit for each pixel of the square from `corner` on; 0 if not known.
    float nearest;   // The greatest 1 / z that it can have.
};

static inline uint32_t cull_pixel(uint32_t corner, uint32_t covers, int width)
{
    uint32_t bit = (uint32_t)__builtin_ctz(covers);
    return corner + bit / CULL_SPAN * (uint32_t)width + bit % CULL_SPAN;
}

// `projected` has room for four floats a vertex, and `survivors` for every triangle.
typedef size_t cull_kernel(const struct cull_mesh *mesh, float *projected,
                           struct survivor *survivors);

cull_kernel cull_kernel_portable, cull_kernel_avx2;
