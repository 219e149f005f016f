// A four-way tree of boxes. Its single-precision tests err towards visiting; what is in a leaf is
// then tested exactly.
#pragma once
#include <string.h>

#include "common/camera/lens.h"
#include "core/base/box.h"
#include "core/base/memory.h"
#include "worker/bvh/lanes.h"

struct bvh_box {
    float low[3], high[3];
};

struct bvh_node {
    lanes bounds[2][3]; // Low and high, by axis. An empty lane's are inside out.
    uint32_t first[4];  // A node, or a place in `order`.
    uint32_t count[4];  // Of things in a leaf; 0 for a node.
};

// Zero is empty.
struct bvh {
    ARRAY(struct bvh_node) nodes;
    ARRAY(uint32_t) order;
};

void bvh_build(struct bvh *bvh, const struct bvh_box *boxes, size_t count, uint32_t leaf_size);
void bvh_finish(struct bvh *bvh);

enum { BVH_STACK = 256 };

struct bvh_walk {
    const struct bvh *bvh;
    float origins[2][3], inverse[3]; // For the near and the far side of a box.
    int near_side[3];
    float stretch;
    int pending;
    struct bvh_entry {
        uint32_t first, count;
        float range;
    } stack[BVH_STACK];
};

// Boxes move `stretch` away from z = 0, as a capsule's vertices do.
static inline void bvh_begin(struct bvh_walk *walk, const struct bvh *bvh, const struct ray *ray,
                             float stretch)
{
    const float origin[] = {(float)ray->origin.x, (float)ray->origin.y, (float)ray->origin.z};
    const float along[] = {(float)ray->direction.x, (float)ray->direction.y,
                           (float)ray->direction.z};
    float slack = 1e-6f * (fabsf(origin[0]) + fabsf(origin[1]) + fabsf(origin[2]));
    for (int axis = 0; axis < 3; axis++) {
        walk->inverse[axis] = copysignf(1 / MAX(fabsf(along[axis]), 1e-25f), along[axis]);
        walk->near_side[axis] = walk->inverse[axis] < 0;
        walk->origins[0][axis] = origin[axis] + copysignf(slack, along[axis]);
        walk->origins[1][axis] = origin[axis] - copysignf(slack, along[axis]);
    }
    walk->bvh = bvh;
    walk->stretch = stretch;
    walk->stack[0] = (struct bvh_entry){0, 0, -INFINITY};
    walk->pending = bvh->nodes.count > 0;
}

// Keeps the entries from `base` up in order, the nearest on top.
static inline void bvh_push(struct bvh_entry *stack, int base, int top, struct bvh_entry entry)
{
    for (; top > base && stack[top - 1].range < entry.range; top--) {
        stack[top] = stack[top - 1];
    }
    stack[top] = entry;
}

// Pushes the children that the ray meets between two ranges, the nearest last.
static inline void bvh_open(struct bvh_walk *walk, const struct bvh_node *node, float from,
                            float to)
{
    const lanes zero = {0};
    lanes enter = zero + from, leave = zero + to;
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        lanes near = node->bounds[walk->near_side[axis]][axis];
        lanes far = node->bounds[!walk->near_side[axis]][axis];
        if (axis == 2 && walk->stretch != 0) {
            near = lanes_stretched(near, walk->stretch);
            far = lanes_stretched(far, walk->stretch);
        }
        near = (near - walk->origins[0][axis]) * walk->inverse[axis];
        far = (far - walk->origins[1][axis]) * walk->inverse[axis];
        enter = lanes_max(near, enter);
        leave = lanes_min(far, leave);
    }

    // A ray from beyond single precision meets even an empty lane, which would lead back to the
    // root.
    lane_mask first, count;
    memcpy(&first, node->first, sizeof first);
    memcpy(&count, node->count, sizeof count);
    int base = walk->pending, top = base;
    for (unsigned met = lanes_bits((enter <= leave) & ((first | count) != 0)); met;
         met &= met - 1) {
        int lane = __builtin_ctz(met);
        bvh_push(walk->stack, base, top++,
                 (struct bvh_entry){node->first[lane], node->count[lane], enter[lane]});
    }
    walk->pending = top;
}

// The `first` of the next leaf between two ranges, of which the second may shrink from call to
// call.
static inline bool bvh_next(struct bvh_walk *walk, double from, double to, uint32_t *first)
{
    float low = (float)(from - 1e-6 * fabs(from)), high = (float)(to + 1e-6 * fabs(to));
    while (walk->pending > 0) {
        struct bvh_entry entry = walk->stack[--walk->pending];
        if (entry.range > high) {
            continue;
        }
        if (entry.count > 0) {
            *first = entry.first;
            return true;
        }
        bvh_open(walk, &walk->bvh->nodes.items[entry.first], low, high);
    }
    return false;
}
