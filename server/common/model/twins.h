// Finds faces that are written twice, back to back, with a look for each side. SketchUp exports
// them, and so ShapeNet is full of them. Drawn two-sided, one twin would hide the other from both
// sides.
#pragma once
#include "common/model/builder.h"

struct twins {
    bool *one_sided; // For each mesh. Its triangles that have no twin then need backs of their own.
    bool *paired;    // For each triangle, mesh after mesh.
};

struct twins twins_find(const struct builder *builder);
void twins_finish(struct twins *twins);
