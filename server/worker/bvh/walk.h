// Follows a ray through the trees, four boxes or triangles at a time.
#pragma once
#include "common/camera/lens.h"
#include "core/base/simd.h"
#include "worker/bvh/mesh_tree.h"

_Static_assert(SIMD_LANES == 4, "a node has four lanes");

struct bvh_walk {
    const struct bvh *bvh;
    float origins[2][3], inverse[3]; // For the near and the far side of a box.
    int near_side[3];
    float stretch;
    int pending;
    uint32_t leaf_count; // Of the things in the leaf that was found last.
    struct bvh_entry stack[BVH_STACK];
};

static inline vfloat bvh_stretched(vfloat z, float stretch)
{
    return z + vselect(z < 0, vsplat(-stretch), vsplat(stretch));
}

// What the tree holds moves `stretch` away from z = 0, as a capsule's vertices do.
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

// Pushes the children that the ray meets between two ranges, the nearest last.
static inline void bvh_open(struct bvh_walk *walk, const struct bvh_node *node, float from,
                            float to)
{
    vfloat enter = vsplat(from), leave = vsplat(to);
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        vfloat near = vload(node->bounds[walk->near_side[axis]][axis]);
        vfloat far = vload(node->bounds[!walk->near_side[axis]][axis]);
        if (axis == 2 && walk->stretch != 0) {
            near = bvh_stretched(near, walk->stretch);
            far = bvh_stretched(far, walk->stretch);
        }
        near = (near - walk->origins[0][axis]) * walk->inverse[axis];
        far = (far - walk->origins[1][axis]) * walk->inverse[axis];
        enter = vmax(near, enter);
        leave = vmin(far, leave);
    }

    // A ray from beyond single precision meets even an empty lane, which would lead back to the
    // root.
    vint first, count;
    memcpy(&first, node->first, sizeof first);
    memcpy(&count, node->count, sizeof count);
    int base = walk->pending, top = base;
    for (unsigned met = vbits((enter <= leave) & ((first | count) != 0)); met; met &= met - 1) {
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
            walk->leaf_count = entry.count;
            return true;
        }
        bvh_open(walk, &walk->bvh->nodes.items[entry.first], low, high);
    }
    return false;
}

// Shears space so that a ray is the line (0, 0, z).
struct mesh_sieve {
    int axes[3];
    float origin[3], slopes[2], stretch, error;
};

static inline struct mesh_sieve mesh_sieve_for(const struct mesh_tree *tree,
                                               const struct bvh_walk *walk, const struct ray *ray)
{
    const float origin[] = {(float)ray->origin.x, (float)ray->origin.y, (float)ray->origin.z};
    const float along[] = {(float)ray->direction.x, (float)ray->direction.y,
                           (float)ray->direction.z};
    int z = fabsf(along[0]) > MAX(fabsf(along[1]), fabsf(along[2])) ? 0
            : fabsf(along[1]) > fabsf(along[2])                     ? 1
                                                                    : 2;
    int x = z == 0 ? 1 : 0, y = z == 2 ? 1 : 2;
    float size =
        tree->reach + fabsf(walk->stretch) + fabsf(origin[0]) + fabsf(origin[1]) + fabsf(origin[2]);
    return (struct mesh_sieve){.axes = {x, y, z},
                               .origin = {origin[x], origin[y], origin[z]},
                               .slopes = {along[x] * walk->inverse[z], along[y] * walk->inverse[z]},
                               .stretch = walk->stretch,
                               .error = 2e-6f * size};
}

// A bit for each of the first four triangles that is not surely missed.
static inline unsigned mesh_sieve_four(const struct mesh_sieve *sieve, const struct mesh_tree *tree,
                                       const uint32_t *triangles, uint32_t count)
{
    const uint32_t last = MIN(count, 4u) - 1;
    const uint32_t lanes[] = {triangles[0], triangles[MIN(last, 1u)], triangles[MIN(last, 2u)],
                              triangles[last]};
    vfloat x[3], y[3], spread = {0};
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        const float *a = mesh_tree_corner(tree, lanes[0], i),
                    *b = mesh_tree_corner(tree, lanes[1], i),
                    *c = mesh_tree_corner(tree, lanes[2], i),
                    *d = mesh_tree_corner(tree, lanes[3], i);
        vfloat own[3];
#pragma GCC unroll 3
        for (int k = 0; k < 3; k++) {
            int axis = sieve->axes[k];
            own[k] = (vfloat){a[axis], b[axis], c[axis], d[axis]};
            if (sieve->stretch != 0 && sieve->axes[k] == 2) {
                own[k] = bvh_stretched(own[k], sieve->stretch);
            }
            own[k] -= sieve->origin[k];
        }
        x[i] = own[0] - own[2] * sieve->slopes[0];
        y[i] = own[1] - own[2] * sieve->slopes[1];
        spread += vabs(x[i]) + vabs(y[i]);
    }
    vfloat a = x[0] * y[1] - y[0] * x[1], b = x[1] * y[2] - y[1] * x[2],
           c = x[2] * y[0] - y[2] * x[0];
    vfloat doubt = (spread + sieve->error) * sieve->error;
    return ((2u << last) - 1) &
           ~vbits((vmin(a, vmin(b, c)) < -doubt) & (vmax(a, vmax(b, c)) > doubt));
}

// The same for all of a leaf's.
static inline unsigned mesh_sieve_leaf(const struct mesh_sieve *sieve, const struct mesh_tree *tree,
                                       const uint32_t *triangles, uint32_t count)
{
    unsigned left = 0;
    for (uint32_t first = 0; first < count; first += 4) {
        left |= mesh_sieve_four(sieve, tree, triangles + first, count - first) << first;
    }
    return left;
}
