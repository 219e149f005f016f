#include "worker/gl/fine/tree.h"

#include <float.h>
#include <string.h>

struct entry {
    float centre[3];
    uint32_t triangle;
};

struct extent {
    float low[3], high[3];
};

static const struct extent extent_empty = {{FLT_MAX, FLT_MAX, FLT_MAX},
                                           {-FLT_MAX, -FLT_MAX, -FLT_MAX}};

struct building {
    const struct mesh *mesh;
    const uint8_t *last_corners;
    struct fine_tree *tree;
    uint32_t nodes, leaves; // Taken so far.
};

static void include(struct extent *extent, const float point[3])
{
    for (int axis = 0; axis < 3; axis++) {
        extent->low[axis] = MIN(extent->low[axis], point[axis]);
        extent->high[axis] = MAX(extent->high[axis], point[axis]);
    }
}

// Brings the `wanted` lowest entries to the front. It gives up on input that defeats its pivots,
// since any order makes a sound tree.
static void select_lowest(struct entry *entries, size_t count, size_t wanted, int axis)
{
    for (int round = 0; round < 48 && wanted > 0 && wanted < count; round++) {
        float a = entries[0].centre[axis], b = entries[count / 2].centre[axis];
        float pivot = MAX(MIN(a, b), MIN(MAX(a, b), entries[count - 1].centre[axis]));
        size_t below = 0;
        for (int equal_too = 0; equal_too < 2 && below == 0; equal_too++) {
            for (size_t i = 0; i < count; i++) {
                struct entry entry = entries[i];
                entries[i] = entries[below];
                entries[below] = entry;
                below += (entry.centre[axis] < pivot) | (equal_too & (entry.centre[axis] == pivot));
            }
            if (equal_too && below >= wanted) {
                return;
            }
        }
        size_t done = wanted < below ? 0 : below;
        count = wanted < below ? below : count - below;
        entries += done;
        wanted -= done;
    }
}

// Sorts the entries into runs of `size` that each lie close together.
// NOLINTNEXTLINE(misc-no-recursion): at most three levels deep.
static void cluster(struct entry *entries, size_t count, size_t size)
{
    if (count <= size) {
        return;
    }
    struct extent extent = extent_empty;
    for (size_t i = 0; i < count; i++) {
        include(&extent, entries[i].centre);
    }
    int longest = 0;
    for (int axis = 1; axis < 3; axis++) {
        if (extent.high[axis] - extent.low[axis] > extent.high[longest] - extent.low[longest]) {
            longest = axis;
        }
    }
    size_t front = (count + size - 1) / size / 2 * size;
    select_lowest(entries, count, front, longest);
    cluster(entries, front, size);
    cluster(entries + front, count - front, size);
}

static struct extent fill_leaf(const struct building *building, const struct entry *entries,
                               size_t count, struct fine_leaf *leaf)
{
    struct extent extent = extent_empty;
    for (size_t lane = 0; lane < FINE_LANES; lane++) {
        size_t triangle = leaf->triangles[lane] = entries[MIN(lane, count - 1)].triangle;
        for (size_t i = 0; i < 3; i++) {
            size_t corner = (building->last_corners[triangle] + 1 + i) % 3;
            const float *position =
                &building->mesh->shape
                     .positions[3 * (size_t)building->mesh->shape.triangles[3 * triangle + corner]];
            include(&extent, position);
            for (int axis = 0; axis < 3; axis++) {
                leaf->corners[i][axis][lane] = position[axis];
            }
        }
    }
    return extent;
}

// NOLINTNEXTLINE(misc-no-recursion): each level divides the count by eight.
static struct extent fill_node(struct building *building, struct entry *entries, size_t count,
                               struct fine_node *node)
{
    size_t size = FINE_LANES;
    while (size * FINE_LANES < count) {
        size *= FINE_LANES;
    }
    cluster(entries, count, size);
    *node = (struct fine_node){.count = (uint32_t)((count + size - 1) / size),
                               .of_leaves = size == FINE_LANES};
    uint32_t *taken = node->of_leaves ? &building->leaves : &building->nodes;
    node->first = *taken;
    *taken += node->count;
    struct extent whole = extent_empty;
    for (size_t i = 0; i < node->count; i++) {
        size_t own = MIN(size, count - i * size);
        struct extent extent = node->of_leaves ? fill_leaf(building, entries + i * size, own,
                                                           &building->tree->leaves[node->first + i])
                                               : fill_node(building, entries + i * size, own,
                                                           &building->tree->nodes[node->first + i]);
        for (int axis = 0; axis < 3; axis++) {
            float centre = node->centre[axis][i] = extent.low[axis] / 2 + extent.high[axis] / 2;
            node->half[axis][i] = MAX(extent.high[axis] - centre, centre - extent.low[axis]);
        }
        include(&whole, extent.low);
        include(&whole, extent.high);
    }
    return whole;
}

struct fine_tree *fine_tree_build(const struct mesh *mesh, const uint8_t *last_corners)
{
    enum { HEADER_BYTES = 64, MOST_LEVELS = 16 };
    const struct mesh_shape *shape = &mesh->shape;
    struct entry *entries = memory_zeroed(shape->triangle_count, sizeof *entries);
    for (size_t i = 0; i < 3 * shape->triangle_count; i++) {
        entries[i / 3].triangle = (uint32_t)(i / 3);
        for (size_t axis = 0; axis < 3; axis++) {
            entries[i / 3].centre[axis] +=
                shape->positions[3 * (size_t)shape->triangles[i] + axis] / 4;
        }
    }
    // All nodes are full but the last of each level.
    size_t leaves = (shape->triangle_count + FINE_LANES - 1) / FINE_LANES;
    size_t nodes = leaves / (FINE_LANES - 1) + MOST_LEVELS;
    struct fine_tree *tree = memory_resize(NULL, 1,
                                           2 * HEADER_BYTES + leaves * sizeof(struct fine_leaf) +
                                               nodes * sizeof(struct fine_node));
    tree->leaves = (void *)((char *)tree + 2 * HEADER_BYTES - (uintptr_t)tree % HEADER_BYTES);
    tree->nodes = (void *)(tree->leaves + leaves);
    fill_node(
        &(struct building){.mesh = mesh, .last_corners = last_corners, .tree = tree, .nodes = 1},
        entries, shape->triangle_count, tree->nodes);
    free(entries);
    return tree;
}
