// Rasterises a mesh of small triangles into a depth buffer, with the very arithmetic of llvmpipe:
// each rounding is the driver's, so that either gives the same pixels. Needs AVX2.
#pragma once
#include "worker/gl/attributes.h"
#include "worker/gl/fine/tree.h"

// Larger triangles, in pixels, are left to the driver.
enum { FINE_SPAN = 24, FINE_BLOCK = 8, FINE_BLOCK_PIXELS = FINE_BLOCK * FINE_BLOCK };

// A pixel's key is the bits of its depth, then the serial number of its triangle; or 0. The
// greatest key wins, which is GL_GEQUAL in the order of the serial numbers.
struct fine_target {
    int width, height, block_columns;
    uint64_t *keys;   // Block after block, each row by row.
    uint8_t *touched; // For each block.
};

// Where releases of the driver differ. An arithmetic is a set of these; probe.h finds the right
// one.
enum {
    FINE_SUMS_FORWARDS = 1 << 0, // A dot product starts with x, rather than w.
    FINE_ROUNDS_TWICE = 1 << 1,  // On the way to the window, rather than once.
    FINE_ARITHMETICS = 1 << 2,
};

struct fine_job {
    const struct fine_tree *tree;
    const struct instance_attributes *instance;
    const uint8_t *triangle_facets; // Triangles that have one are left to the driver. May be NULL.
    int arithmetic;
    float near;
    float rounding;  // A point's pixel is off by no more than this over its depth.
    int hidden_side; // The sign of a back face's area; 0 if both sides are drawn.
    uint32_t first_serial;
};

typedef ARRAY(uint32_t) fine_leftovers;

// Appends the triangles that the driver must draw, in no order and some twice: those that are
// large, or that it would clip.
void fine_rasterise(const struct fine_job *job, const struct fine_target *target,
                    fine_leftovers *leftovers);
