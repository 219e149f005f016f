// Orders a mesh's triangles as the leaves of a k-d tree.
#pragma once
#include <stddef.h>
#include <stdint.h>

// Returns the triangles, for the caller to free. Every aligned run of a power of two of them lies
// close together, so the rasteriser's tree of boxes needs no order of its own.
uint32_t *kd_order(const uint32_t *triangles, size_t count, const float *positions);
