// The rule for faces that coincide: they are parallel and within a tolerance, and the later wins.
#pragma once
#include "worker/plan/draw_list.h"

#define COPLANAR_COINCIDE_M 5e-6
#define COPLANAR_SINE 4.5e-4 // Of the widest angle between faces that count as parallel.

// Coinciding faces are looked for this far behind a hit, which serves down to a glancing angle of
// a quarter of a degree.
#define COPLANAR_SEARCH_M (250 * COPLANAR_COINCIDE_M)

// Faces closer than this coincide.
static inline double coplanar_tolerance(const struct draw_item *a, const struct draw_item *b)
{
    return MIN(COPLANAR_COINCIDE_M, 1e-4 * MIN(a->radius, b->radius));
}

// Positive if `a` wins a tie with `b`. The ground loses them all.
static inline int coplanar_order(const struct draw_item *a, const struct draw_item *b)
{
    int order = ORDER_OF(!a->instance->terrain, !b->instance->terrain);
    return order != 0 ? order : item_order(a, b);
}

// Where a ray meets a face.
struct surface_hit {
    const struct draw_item *item;
    struct vec3 normal; // Of unit length.
    double range;
};

// Whether a ray sees `hit` rather than `held`, which is of another item.
static inline bool coplanar_prevails(const struct surface_hit *hit, const struct surface_hit *held,
                                     struct vec3 direction)
{
    double gap = fabs(hit->range - held->range);
    struct vec3 twist = vec3_cross(hit->normal, held->normal);
    bool coincide =
        gap <= COPLANAR_SEARCH_M &&
        gap * fabs(vec3_dot(hit->normal, direction)) <= coplanar_tolerance(hit->item, held->item) &&
        vec3_dot(twist, twist) < COPLANAR_SINE * COPLANAR_SINE;
    return coincide ? coplanar_order(hit->item, held->item) > 0 : hit->range < held->range;
}
