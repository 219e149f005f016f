// Follows a vector of rays through a tree.
#pragma once
#include "core/base/simd.h"
#include "worker/bvh/bvh.h"

// Its single-precision tests err towards visiting.
struct bvh_walk {
    vfloat origins[2][3], inverse[3]; // For the low and the high side of a box.
    vfloat from, to;
    const struct bvh *bvh;
    float stretch; // What the tree holds moves this far from z = 0, as a capsule's vertices do.
    // Boxes are visited in order of distance from this point, or else along this direction.
    bool from_point;
    float guide[3];
    void (*visit)(struct bvh_walk *walk, const uint32_t *leaf, uint32_t count, unsigned lanes);
};

// A visit may bring the rays' ends nearer.
SIMD_INLINE void bvh_limit(struct bvh_walk *walk, vfloat to)
{
    walk->to = to + 1e-6f * vabs(to);
}

SIMD_INLINE void bvh_aim(struct bvh_walk *walk, const vfloat origin[3], const vfloat along[3],
                         vfloat from, vfloat to)
{
    const vfloat slack = 1e-6f * (vabs(origin[0]) + vabs(origin[1]) + vabs(origin[2]));
    for (int axis = 0; axis < 3; axis++) {
        walk->inverse[axis] = vturn(1 / vmax(vabs(along[axis]), vsplat(1e-25f)), along[axis]);
        walk->origins[0][axis] = origin[axis] + slack;
        walk->origins[1][axis] = origin[axis] - slack;
    }
    walk->from = from - 1e-6f * vabs(from);
    bvh_limit(walk, to);
}

// Returns the rays that meet a child's box, and the ranges at which they enter it.
SIMD_INLINE unsigned bvh_meet_box(const struct bvh_walk *walk, const struct bvh_node *node,
                                  int child, vfloat *entry)
{
    vfloat enter = walk->from, leave = walk->to;
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        float low = node->bounds[0][axis][child], high = node->bounds[1][axis][child];
        if (axis == 2 && walk->stretch != 0) {
            low += low <= 0 ? -walk->stretch : walk->stretch;
            high += high < 0 ? -walk->stretch : walk->stretch;
        }
        vfloat first = (low - walk->origins[0][axis]) * walk->inverse[axis];
        vfloat second = (high - walk->origins[1][axis]) * walk->inverse[axis];
        enter = vmax(vmin(first, second), enter);
        leave = vmin(vmax(first, second), leave);
    }
    *entry = enter;
    return vbits(enter <= leave);
}

SIMD_INLINE float bvh_rank(const struct bvh_walk *walk, const struct bvh_node *node, int child)
{
    float rank = 0;
    for (int axis = 0; axis < 3; axis++) {
        float middle = 0.5f * (node->bounds[0][axis][child] + node->bounds[1][axis][child]);
        float apart = middle - walk->guide[axis];
        rank += walk->from_point ? apart * apart : middle * walk->guide[axis];
    }
    return rank;
}

// NOLINTNEXTLINE(misc-no-recursion): once for each level.
static inline void bvh_walk_node(struct bvh_walk *walk, uint32_t number, unsigned lanes)
{
    const struct bvh_node *node = &walk->bvh->nodes.items[number];
    vfloat entries[4];
    unsigned met[4];
    struct bvh_entry order[4]; // Each `first` is a child.
    int count = 0;
#pragma GCC unroll 4
    for (int child = 0; child < 4; child++) {
        // A ray from beyond single precision meets even an empty box, which would lead to the root.
        bool present = node->first[child] | node->count[child];
        met[child] = present ? lanes & bvh_meet_box(walk, node, child, &entries[child]) : 0;
        if (met[child]) {
            bvh_push(
                order, 0, count++,
                (struct bvh_entry){.first = (uint32_t)child, .range = bvh_rank(walk, node, child)});
        }
    }
    while (count-- > 0) {
        uint32_t child = order[count].first;
        unsigned left = met[child] & vbits(entries[child] <= walk->to);
        if (left && node->count[child] > 0) {
            walk->visit(walk, &walk->bvh->order.items[node->first[child]], node->count[child],
                        left);
        } else if (left) {
            bvh_walk_node(walk, node->first[child], left);
        }
    }
}

// Visits each leaf that may be met by a ray with a bit in `lanes`.
static inline void bvh_walk_tree(struct bvh_walk *walk, const struct bvh *bvh, unsigned lanes)
{
    walk->bvh = bvh;
    if (bvh->nodes.count > 0) {
        bvh_walk_node(walk, 0, lanes);
    }
}
