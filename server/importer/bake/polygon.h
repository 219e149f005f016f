// Cuts polygons into triangles, concave ones too. assimp's own step fills the notch of an L.
#pragma once
#include "core/base/memory.h"

// Writes count - 2 triangles, wound as the polygon is. `corners` holds at least three indices into
// `positions`; the triangles' numbers are places in `corners`.
void polygon_triangulate(const float *positions, const uint32_t *corners, size_t count,
                         uint32_t *triangles);
