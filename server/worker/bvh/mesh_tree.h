// Finds the few triangles of a mesh that a ray may meet, in single precision.
#pragma once
#include "worker/bvh/bvh.h"

// Zero is empty. A leaf's triangles are named by `bvh.order`, and read where they lie.
struct mesh_tree {
    struct bvh bvh;
    const float *positions;
    const uint32_t *triangles;
};

static inline const float *mesh_tree_corner(const struct mesh_tree *tree, size_t triangle,
                                            size_t corner)
{
    return &tree->positions[3 * (size_t)tree->triangles[3 * triangle + corner]];
}

// The arrays must outlive it.
void mesh_tree_build(struct mesh_tree *tree, const float *positions, const uint32_t *triangles,
                     size_t count);
void mesh_tree_finish(struct mesh_tree *tree);

static inline size_t mesh_tree_bytes(const struct mesh_tree *tree)
{
    return tree->bvh.nodes.count * sizeof(struct bvh_node) +
           tree->bvh.order.count * sizeof(uint32_t);
}

struct mesh_nearest {
    double distance, barycentrics[3];
    uint32_t triangle;
};

// Replaces `nearest`, and returns true, if the transformed mesh comes nearer to the point than
// that.
bool mesh_tree_nearest(const struct mesh_tree *tree, const struct affine *transform,
                       struct vec3 point, struct mesh_nearest *nearest);
