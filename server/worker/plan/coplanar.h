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

// Depth in the buffer is x u + y v + z at window position (u, v), and at most `most`. For an
// orthographic camera that sum is the depth in metres.
struct depth_plane {
    float x, y, z, most;
};

struct face;
struct face_key;

struct coplanar {
    ARRAY(struct depth_plane) planes;
    ARRAY(struct face) faces;
    ARRAY(struct face_key) keys;
};

// Sets `coplanar`, `planar` and `first_plane` of the items, and fills `planes`.
void coplanar_find(struct coplanar *coplanar, struct draw_list *list, const struct camera *camera);
void coplanar_finish(struct coplanar *coplanar);
