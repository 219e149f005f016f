// Clips triangles to the view in double precision. A driver clips in single precision, which opens
// holes and moves edges by whole pixels when a triangle is kilometres long and centimetres away.
#pragma once
#include "worker/gl/mesh_buffers.h"
#include "worker/plan/draw_list.h"

struct clipper {
    ARRAY(uint8_t) outside; // For each vertex of the latest item, a bit for each plane.
    // The pieces, as a list of triangles. Positions are stretched, and from the item's origin.
    ARRAY(struct vertex) vertices;
    ARRAY(struct vertex_extras) extras;
};

// The mesh must have been uploaded.
bool clip_needed(const struct draw_item *item, const struct camera *camera);

// Appends the pieces of all triangles that cross the edge of the view. If only some were clipped
// here, cracks would open between them and their neighbours.
// With `marks`, as in sieve.h, the others are left out.
void clip_item(struct clipper *clipper, const struct draw_item *item, const struct camera *camera,
               const uint8_t *marks);

// For the latest item: the triangle is wholly in view, and is to be drawn as it is.
static inline bool clip_spares(const struct clipper *clipper, const uint32_t corners[3])
{
    const uint8_t *outside = clipper->outside.items;
    return (outside[corners[0]] | outside[corners[1]] | outside[corners[2]]) == 0;
}

void clip_finish(struct clipper *clipper);
