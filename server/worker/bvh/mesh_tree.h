// Finds the few triangles of a mesh that a ray may meet, in single precision.
#pragma once
#include "worker/bvh/bvh.h"

// Four triangles. Spare lanes repeat the first.
struct mesh_leaf {
    float corners[3][3][4]; // By corner, then axis.
    uint32_t triangles[4];
};

// Zero is empty. The `first` of a leaf is a place in `leaves`.
struct mesh_tree {
    struct bvh bvh;
    ARRAY(struct mesh_leaf) leaves;
    float reach; // No vertex has a larger coordinate.
};

void mesh_tree_build(struct mesh_tree *tree, const float *positions, const uint32_t *triangles,
                     size_t count);
void mesh_tree_finish(struct mesh_tree *tree);

struct mesh_nearest {
    double distance, barycentrics[3];
    uint32_t triangle;
};

// Replaces `nearest`, and returns true, if the transformed mesh comes nearer to the point than
// that.
bool mesh_tree_nearest(const struct mesh_tree *tree, const struct affine *transform,
                       struct vec3 point, struct mesh_nearest *nearest);
