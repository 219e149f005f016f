// A polygon that is written twice, back to back, need not be quite flat. Its twins coincide only if
// they are cut along the same diagonals. Add all of a model's polygons, and then cut them.
#pragma once
#include <stdbool.h>

#include "core/base/memory.h"

// `corners` are places in `positions`; there are at least three.
struct polygon {
    const float *positions;
    const uint32_t *corners;
    size_t count;
};

// Zero is empty.
struct twin_polygons {
    ARRAY(uint64_t) outlines; // Hashes.
    bool sorted;
    ARRAY(uint32_t) places, corners; // Of the one that is being cut.
};

void twin_polygons_add(struct twin_polygons *twins, struct polygon polygon);

// As polygon_triangulate.
void twin_polygons_cut(struct twin_polygons *twins, struct polygon polygon, uint32_t *triangles);

void twin_polygons_finish(struct twin_polygons *twins);
