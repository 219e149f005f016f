// Single precision is a quarter of a metre apart at a UTM northing. So positions that a file gives
// more finely are stored from a point among them, and a node, which is in doubles, puts them back.
#pragma once
#include "core/base/affine.h"
#include "core/base/memory.h"

// `corners` name the points that faces use; NULL stands for the first `count`. Zero for a mesh that
// is near its own origin.
struct vec3 origin_choose(const double *points, const uint32_t *corners, size_t count);

// Returns `count` positions from that origin, for the caller to free().
float *origin_subtract(const double *points, size_t count, struct vec3 origin);

static inline struct affine origin_placement(struct vec3 origin)
{
    return (struct affine){{{1, 0, 0, origin.x}, {0, 1, 0, origin.y}, {0, 0, 1, origin.z}}};
}
