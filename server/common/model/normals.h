// Normals for meshes that come without them.
#pragma once
#include "common/model/builder.h"

// Returns a unit float[3] for each corner of each triangle, for the caller to free(). Corners that
// are smoothed together get the same bits. The mesh's indices and positions must be sound.
float *normals_for_corners(const struct builder_mesh *mesh);
