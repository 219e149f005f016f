// A polygon that is written twice, back to back, need not be quite flat. Its twins coincide only if
// they are cut along the same diagonals.
#pragma once
#include <assimp/scene.h>
#include <stdint.h>

enum twin_side { TWIN_NONE, TWIN_FRONT, TWIN_BACK };

// An enum twin_side for each face, mesh after mesh, for the caller to free(). The faces' indices
// must be in range.
uint8_t *twin_polygons_find(const struct aiScene *scene);

// Writes a face's corners from the one at which its twin starts too, and a back's in reverse.
void twin_polygon_order(const struct aiMesh *mesh, const struct aiFace *face, enum twin_side side,
                        uint32_t *corners);
