// Boxes that are aligned with the axes.
#pragma once
#include "core/base/affine.h"

struct box {
    struct vec3 low, high;
};

static const struct box box_empty = {{INFINITY, INFINITY, INFINITY},
                                     {-INFINITY, -INFINITY, -INFINITY}};

static const struct box box_everywhere = {{-INFINITY, -INFINITY, -INFINITY},
                                          {INFINITY, INFINITY, INFINITY}};

static inline struct box box_grown(struct box box, double by)
{
    const struct vec3 margin = {by, by, by};
    return (struct box){vec3_sub(box.low, margin), vec3_add(box.high, margin)};
}

static inline struct box box_union(struct box a, struct box b)
{
    return (struct box){
        {fmin(a.low.x, b.low.x), fmin(a.low.y, b.low.y), fmin(a.low.z, b.low.z)},
        {fmax(a.high.x, b.high.x), fmax(a.high.y, b.high.y), fmax(a.high.z, b.high.z)}};
}

static inline struct vec3 box_centre(struct box box)
{
    return vec3_scale(vec3_add(box.low, box.high), 0.5);
}

static inline struct vec3 box_half(struct box box)
{
    return vec3_scale(vec3_sub(box.high, box.low), 0.5);
}

// 0 inside.
static inline double box_distance(struct box box, struct vec3 point)
{
    struct vec3 below = vec3_sub(box.low, point), beyond = vec3_sub(point, box.high);
    return vec3_length((struct vec3){fmax(fmax(below.x, beyond.x), 0),
                                     fmax(fmax(below.y, beyond.y), 0),
                                     fmax(fmax(below.z, beyond.z), 0)});
}

// Bits 0, 1 and 2 of `index` say whether x, y and z are high.
static inline struct vec3 box_corner(struct box box, int index)
{
    return (struct vec3){index & 1 ? box.high.x : box.low.x, index & 2 ? box.high.y : box.low.y,
                         index & 4 ? box.high.z : box.low.z};
}

// The most that dot(direction, p) reaches in a box around the origin.
static inline double box_reach(struct vec3 half, struct vec3 direction)
{
    return fabs(direction.x) * half.x + fabs(direction.y) * half.y + fabs(direction.z) * half.z;
}

static inline struct box box_transformed(struct box box, const struct affine *a)
{
    struct vec3 centre = affine_point(a, box_centre(box)), half = box_half(box);
    struct vec3 reach = {box_reach(half, affine_row(a, 0)), box_reach(half, affine_row(a, 1)),
                         box_reach(half, affine_row(a, 2))};
    return (struct box){vec3_sub(centre, reach), vec3_add(centre, reach)};
}
