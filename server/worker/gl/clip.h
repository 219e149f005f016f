// Clips triangles to the view in double precision. A driver clips in single precision, which opens
// holes and moves edges by whole pixels when a triangle is kilometres long and centimetres away.
#pragma once
#include "worker/gl/mesh_buffers.h"
#include "worker/plan/draw_list.h"

struct clipper {
    ARRAY(uint8_t) outside;  // For each vertex of the latest item, a bit for each plane.
    ARRAY(uint32_t) indices; // Of the triangles that are wholly in view, in their mesh's buffer.
    // The pieces, as a list of triangles. Positions are stretched, and from the item's origin.
    ARRAY(struct vertex) vertices;
    ARRAY(struct vertex_extras) extras;
};

// The mesh must have been uploaded.
bool clip_needed(const struct draw_item *item, const struct camera *camera);

// Appends the pieces of all triangles that cross the edge of the view, and the indices of those
// within it. If only some were clipped here, cracks would open between them and their neighbours.
void clip_item(struct clipper *clipper, const struct draw_item *item, const struct camera *camera);

void clip_finish(struct clipper *clipper);
