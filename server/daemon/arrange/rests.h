// The poses in which a hull stays on level ground, and how often a drop ends in each.
#pragma once
#include "daemon/arrange/hull.h"

enum { REST_SIDES = 32, RESTS_MOST = 128 };

struct rest {
    struct affine pose; // Stands the object on z = 0, with its centre of mass above the origin.
    double probability;
    double reach[REST_SIDES]; // How far it then extends along each rest_side.
};

struct rests {
    struct rest items[RESTS_MOST]; // The likeliest first.
    size_t count;                  // At least 1.
};

// Level directions, evenly spaced anticlockwise from +X.
static inline struct vec3 rest_side(int side)
{
    double angle = 2 * M_PI * side / REST_SIDES;
    return (struct vec3){cos(angle), sin(angle), 0};
}

// The hull's centre is taken as the centre of mass.
void rests_find(const struct hull *hull, struct rests *rests);
