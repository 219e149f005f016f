// Normals for meshes that come without them.
#pragma once
#include "common/model/builder.h"

struct normal {
    float xyz[3];
};

struct normals {
    ARRAY(struct normal) table; // Of unit length.
    uint32_t *picks; // For each corner. Those of one vertex that have equal normals pick the same.
};

// The mesh's indices, and the positions that they name, must be sound.
struct normals normals_make(const struct builder_mesh *mesh);
void normals_finish(struct normals *normals);
