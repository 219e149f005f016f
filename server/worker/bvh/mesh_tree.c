#include "worker/bvh/mesh_tree.h"

enum { LEAF_TRIANGLES = 8 };

void mesh_tree_build(struct mesh_tree *tree, const float *positions, const uint32_t *triangles,
                     size_t count)
{
    tree->positions = positions;
    tree->triangles = triangles;
    struct bvh_box *boxes = memory_resize(NULL, count, sizeof *boxes);
    const float(*points)[3] = (const void *)positions;
    for (size_t i = 0; i < count; i++) {
        const uint32_t *corners = &triangles[3 * i];
        for (int axis = 0; axis < 3; axis++) {
            float a = points[corners[0]][axis], b = points[corners[1]][axis],
                  c = points[corners[2]][axis];
            boxes[i].low[axis] = MIN(a, MIN(b, c));
            boxes[i].high[axis] = MAX(a, MAX(b, c));
        }
    }
    bvh_build(&tree->bvh, boxes, count, LEAF_TRIANGLES);
    free(boxes);
}

void mesh_tree_finish(struct mesh_tree *tree)
{
    bvh_finish(&tree->bvh);
}

// The nearest point is the foot of the perpendicular if that lies inside, and else on an edge.
static double triangle_distance(const struct vec3 corners[3], struct vec3 point,
                                double barycentrics[3])
{
    struct vec3 normal =
        vec3_cross(vec3_sub(corners[1], corners[0]), vec3_sub(corners[2], corners[0]));
    if (!isnormal(vec3_dot(normal, normal))) {
        return INFINITY;
    }
    triangle_barycentrics(corners, normal, point, barycentrics);
    if (barycentrics[0] >= 0 && barycentrics[1] >= 0 && barycentrics[2] >= 0) {
        return fabs(vec3_dot(vec3_unit(normal), vec3_sub(point, corners[0])));
    }
    double least = INFINITY;
    for (int i = 0; i < 3; i++) {
        struct vec3 edge = vec3_sub(corners[(i + 1) % 3], corners[i]),
                    apart = vec3_sub(point, corners[i]);
        double along = fmin(fmax(vec3_dot(apart, edge) / vec3_dot(edge, edge), 0), 1);
        double distance = vec3_length(vec3_sub(apart, vec3_scale(edge, along)));
        if (distance < least) {
            least = distance;
            barycentrics[i] = 1 - along;
            barycentrics[(i + 1) % 3] = along;
            barycentrics[(i + 2) % 3] = 0;
        }
    }
    return least;
}

static struct vec3 lane_of(const float axes[3][4], int lane)
{
    return (struct vec3){axes[0][lane], axes[1][lane], axes[2][lane]};
}

static void search_leaf(const struct mesh_tree *tree, struct bvh_entry leaf,
                        const struct affine *transform, struct vec3 point,
                        struct mesh_nearest *nearest)
{
    for (uint32_t place = leaf.first; place < leaf.first + leaf.count; place++) {
        struct mesh_nearest own = {.triangle = tree->bvh.order.items[place]};
        struct vec3 corners[3];
        for (size_t i = 0; i < 3; i++) {
            corners[i] =
                affine_point(transform, vec3_from_floats(mesh_tree_corner(tree, own.triangle, i)));
        }
        own.distance = triangle_distance(corners, point, own.barycentrics);
        *nearest = own.distance < nearest->distance ? own : *nearest;
    }
}

bool mesh_tree_nearest(const struct mesh_tree *tree, const struct affine *transform,
                       struct vec3 point, struct mesh_nearest *nearest)
{
    double bound = nearest->distance;
    struct bvh_entry stack[BVH_STACK] = {{0}};
    for (int pending = tree->bvh.nodes.count > 0; pending > 0;) {
        struct bvh_entry entry = stack[--pending];
        if (entry.range >= nearest->distance) {
            continue;
        }
        if (entry.count > 0) {
            search_leaf(tree, entry, transform, point, nearest);
            continue;
        }
        const struct bvh_node *node = &tree->bvh.nodes.items[entry.first];
        for (int lane = 0, base = pending; lane < 4; lane++) {
            struct box box = {lane_of(node->bounds[0], lane), lane_of(node->bounds[1], lane)};
            if (node->first[lane] | node->count[lane]) {
                float range = (float)box_distance(box_transformed(box, transform), point);
                bvh_push(stack, base, pending++,
                         (struct bvh_entry){node->first[lane], node->count[lane], range});
            }
        }
    }
    return nearest->distance < bound;
}
