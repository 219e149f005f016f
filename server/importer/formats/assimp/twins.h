// Finds faces that are written twice, back to back, with a look for each side. SketchUp exports
// them, and so ShapeNet is full of them. Drawn two-sided, one twin would hide the other from both
// sides.
#pragma once
#include <assimp/scene.h>
#include <stdbool.h>

struct twins {
    bool *one_sided; // For each mesh. Its faces that have no twin then need a back of their own.
    bool *paired;    // For each face, mesh after mesh.
};

// The faces' indices must be in range.
struct twins twins_find(const struct aiScene *scene);
void twins_finish(struct twins *twins);
