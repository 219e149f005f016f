// The rule for faces that coincide: they are parallel and within a tolerance, and the later wins.
#pragma once
#include "worker/plan/draw_list.h"

#define COPLANAR_COINCIDE_M 5e-6
#define COPLANAR_SINE 4.5e-4 // Of the widest angle between faces that count as parallel.

// Faces closer than this coincide.
static inline double coplanar_tolerance(const struct draw_item *a, const struct draw_item *b)
{
    return fmin(COPLANAR_COINCIDE_M, 1e-4 * fmin(a->radius, b->radius));
}

// Positive if `a` wins a tie with `b`. The ground loses them all.
static inline int coplanar_order(const struct draw_item *a, const struct draw_item *b)
{
    int order = ORDER_OF(!a->instance->terrain, !b->instance->terrain);
    return order != 0 ? order : item_order(a, b);
}
