#include "importer/bake/polygon.h"

#include <stdbool.h>

#include "core/base/affine.h"

// A corner in the polygon's plane, in a ring that runs anticlockwise.
struct point {
    double x, y;
    uint32_t previous, next;
};

static double turn(const struct point *a, const struct point *b, const struct point *c)
{
    return (b->x - a->x) * (c->y - a->y) - (b->y - a->y) * (c->x - a->x);
}

static double turn_at(const struct point *ring, uint32_t at)
{
    return turn(&ring[ring[at].previous], &ring[at], &ring[ring[at].next]);
}

static bool coincide(const struct point *a, const struct point *b)
{
    return a->x == b->x && a->y == b->y;
}

// Drops the axis nearest to the normal, which keeps the other coordinates exact.
static void flatten(const float *positions, const uint32_t *corners, size_t count,
                    struct point *ring)
{
    struct vec3 first = vec3_from_floats(&positions[3 * (size_t)corners[0]]), sum = {0}, last = {0};
    for (size_t i = 1; i < count; i++) {
        struct vec3 spoke = vec3_sub(vec3_from_floats(&positions[3 * (size_t)corners[i]]), first);
        sum = vec3_add(sum, vec3_cross(last, spoke));
        last = spoke;
    }
    const double normal[] = {sum.x, sum.y, sum.z};
    size_t axis = fabs(sum.x) > fabs(sum.y) ? 0 : 1;
    axis = fabs(normal[axis]) > fabs(sum.z) ? axis : 2;
    for (size_t i = 0; i < count; i++) {
        const float *position = &positions[3 * (size_t)corners[i]];
        ring[i] = (struct point){.x = position[(axis + 1) % 3],
                                 .y = position[(axis + 2) % 3] * copysign(1, normal[axis]),
                                 .previous = (i + count - 1) % count,
                                 .next = (i + 1) % count};
    }
}

// A corner on the triangle's edge blocks it. One on its corner does not: it is the other side of a
// cut that leads to a hole.
static bool is_ear(const struct point *ring, uint32_t at)
{
    const struct point *b = &ring[at], *a = &ring[b->previous], *c = &ring[b->next];
    if (!(turn(a, b, c) > 0)) {
        return coincide(a, b) || coincide(a, c);
    }
    for (const struct point *p = &ring[c->next]; p != a; p = &ring[p->next]) {
        if (turn(c, a, p) >= 0 && turn(a, b, p) >= 0 && turn(b, c, p) >= 0 && !coincide(p, a) &&
            !coincide(p, b) && !coincide(p, c)) {
            return false;
        }
    }
    return true;
}

// A ring that crosses itself or has no area may have no ear; then the flattest corner goes.
static uint32_t find_ear(const struct point *ring, uint32_t start)
{
    uint32_t at = start, flattest = start;
    do {
        if (is_ear(ring, at)) {
            return at;
        }
        flattest = fabs(turn_at(ring, at)) < fabs(turn_at(ring, flattest)) ? at : flattest;
        at = ring[at].next;
    } while (at != start);
    return flattest;
}

void polygon_triangulate(const float *positions, const uint32_t *corners, size_t count,
                         uint32_t *triangles)
{
    struct point few[16], *ring = few;
    if (count > COUNT_OF(few)) {
        ring = memory_zeroed(count, sizeof *ring);
    }
    flatten(positions, corners, count, ring);
    bool convex = true;
    for (uint32_t at = 0; count > 3 && at < count; at++) {
        convex &= turn_at(ring, at) > 0;
    }
    for (uint32_t left = count, at = 1; left >= 3; left--, at = ring[at].next) {
        at = convex ? at : find_ear(ring, at);
        *triangles++ = ring[at].previous;
        *triangles++ = at;
        *triangles++ = ring[at].next;
        ring[ring[at].previous].next = ring[at].next;
        ring[ring[at].next].previous = ring[at].previous;
    }
    if (ring != few) {
        free(ring);
    }
}
