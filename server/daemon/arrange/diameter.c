// The corners go into a tree of boxes. Two boxes are opened only if they could hold a pair that is
// further apart than the best so far, which spares all but a few of the n^2 pairs.
#include "daemon/arrange/hull.h"

#include "core/base/box.h"

enum { LEAF_CORNERS = 16 };

// The children of node i are 2i and 2i + 1.
struct node {
    struct box box;
    double squared_radius; // About the hull's centre.
    struct vec3 *corners;
    size_t count;
};

static int compare_along(const void *left, const void *right, void *direction)
{
    const struct vec3 *a = left, *b = right, *along = direction;
    return ORDER_OF(vec3_dot(*a, *along), vec3_dot(*b, *along));
}

static void split(struct node *nodes, size_t index, struct vec3 centre)
{
    struct node *node = &nodes[index];
    node->box = box_empty;
    for (size_t i = 0; i < node->count; i++) {
        node->box = box_union(node->box, (struct box){node->corners[i], node->corners[i]});
        struct vec3 out = vec3_sub(node->corners[i], centre);
        node->squared_radius = MAX(node->squared_radius, vec3_dot(out, out));
    }
    if (node->count > LEAF_CORNERS) {
        struct vec3 half = box_half(node->box);
        double longest = fmax(half.x, fmax(half.y, half.z));
        struct vec3 along = {half.x == longest, half.y == longest, half.z == longest};
        qsort_r(node->corners, node->count, sizeof *node->corners, compare_along, &along);
        size_t low = node->count / 2;
        nodes[2 * index] = (struct node){.corners = node->corners, .count = low};
        nodes[2 * index + 1] =
            (struct node){.corners = node->corners + low, .count = node->count - low};
    }
}

static double squared_reach(struct box a, struct box b)
{
    struct vec3 reach = {fmax(a.high.x - b.low.x, b.high.x - a.low.x),
                         fmax(a.high.y - b.low.y, b.high.y - a.low.y),
                         fmax(a.high.z - b.low.z, b.high.z - a.low.z)};
    return vec3_dot(reach, reach);
}

// On a ball the boxes rule out little. This follows from the parallelogram law.
static double squared_reach_about(const struct node *a, const struct node *b, struct vec3 centre)
{
    struct vec3 low = vec3_sub(vec3_add(a->box.low, b->box.low), vec3_scale(centre, 2));
    struct vec3 high = vec3_sub(vec3_add(a->box.high, b->box.high), vec3_scale(centre, 2));
    struct vec3 least = {fmax(low.x, fmin(high.x, 0)), fmax(low.y, fmin(high.y, 0)),
                         fmax(low.z, fmin(high.z, 0))};
    return 2 * (a->squared_radius + b->squared_radius) - vec3_dot(least, least);
}

static double furthest_pair(const struct node *a, const struct node *b, double best,
                            struct vec3 ends[2])
{
    for (size_t i = 0; i < a->count; i++) {
        for (size_t j = 0; j < b->count; j++) {
            struct vec3 between = vec3_sub(a->corners[i], b->corners[j]);
            if (vec3_dot(between, between) > best) {
                best = vec3_dot(between, between);
                ends[0] = a->corners[i];
                ends[1] = b->corners[j];
            }
        }
    }
    return best;
}

double hull_diameter(struct hull *hull, struct vec3 ends[2])
{
    size_t node_count = 4 * (hull->corners.count / LEAF_CORNERS + 1);
    struct node *nodes = memory_zeroed(node_count, sizeof *nodes);
    nodes[1] = (struct node){.corners = hull->corners.items, .count = hull->corners.count};
    for (size_t i = 1; i < node_count; i++) {
        split(nodes, i, hull->centre);
    }
    struct pair {
        size_t a, b;
    };
    ARRAY(struct pair) open = {0};
    ARRAY_PUSH(open, (struct pair){1, 1});
    double best = 0;
    while (open.count > 0) {
        struct pair pair = open.items[--open.count];
        if (nodes[pair.a].count < nodes[pair.b].count) {
            pair = (struct pair){pair.b, pair.a};
        }
        const struct node *a = &nodes[pair.a], *b = &nodes[pair.b];
        if (squared_reach(a->box, b->box) <= best ||
            squared_reach_about(a, b, hull->centre) <= best) {
            continue;
        }
        if (a->count <= LEAF_CORNERS) {
            best = furthest_pair(a, b, best, ends);
            continue;
        }
        size_t further = squared_reach(nodes[2 * pair.a + 1].box, b->box) >
                         squared_reach(nodes[2 * pair.a].box, b->box);
        ARRAY_PUSH(open, (struct pair){2 * pair.a + 1 - further, pair.b});
        ARRAY_PUSH(open, (struct pair){2 * pair.a + further, pair.b});
    }
    free(open.items);
    free(nodes);
    return sqrt(best);
}
