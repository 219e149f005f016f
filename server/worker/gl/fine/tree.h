// A mesh's triangles in groups of eight, under a tree of boxes that has eight branches at a node.
#pragma once
#include "worker/frame/mesh.h"

enum { FINE_LANES = 8 };

// Corners are in the order in which the driver gets them. A short leaf repeats its last triangle.
struct fine_leaf {
    float corners[3][3][FINE_LANES];
    uint32_t triangles[FINE_LANES];
};

struct fine_node {
    float centre[3][FINE_LANES], half[3][FINE_LANES];
    uint32_t first, count; // Its children lie side by side, among the nodes or the leaves.
    bool of_leaves;
};

struct fine_tree {
    struct fine_node *nodes; // The first is the root.
    struct fine_leaf *leaves;
};

// One block, for the caller to free(). `last_corners` are as in struct mesh_buffers.
struct fine_tree *fine_tree_build(const struct mesh *mesh, const uint8_t *last_corners);
