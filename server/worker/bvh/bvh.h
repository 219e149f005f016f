// A four-way tree of boxes. Its single-precision tests err towards visiting; what is in a leaf is
// then tested exactly.
#pragma once
#include <stdbool.h>

#include "core/base/box.h"
#include "core/base/memory.h"

struct bvh_box {
    float low[3], high[3];
};

struct bvh_node {
    float bounds[2][3][4]; // Low and high, by axis. An empty lane's are inside out.
    uint32_t first[4];     // A node, or a place in `order`.
    uint32_t count[4];     // Of things in a leaf; 0 for a node.
};

// Zero is empty.
struct bvh {
    ARRAY(struct bvh_node) nodes;
    ARRAY(uint32_t) order;
};

void bvh_build(struct bvh *bvh, const struct bvh_box *boxes, size_t count, uint32_t leaf_size);
void bvh_finish(struct bvh *bvh);

enum { BVH_STACK = 256 };

// What a walk has still to visit.
struct bvh_entry {
    uint32_t first, count;
    float range;
};

// Keeps the entries from `base` up in order, the nearest on top.
static inline void bvh_push(struct bvh_entry *stack, int base, int top, struct bvh_entry entry)
{
    for (; top > base && stack[top - 1].range < entry.range; top--) {
        stack[top] = stack[top - 1];
    }
    stack[top] = entry;
}
