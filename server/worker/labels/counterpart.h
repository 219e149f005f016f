// What has become of an item in another state of the world.
#pragma once
#include "worker/trace/tracer.h"

struct counterpart {
    const struct draw_item *of;
    // With what item_corners needs, `mirrored`, and if it is shown its material.
    struct draw_item item;
    bool shown;
    // Only changes are looked into, so the driver's rounding cannot hide a point of a still
    // picture.
    bool has_other_holes, loses_back;
    const struct terrain_row *terrain; // For a tile, whose points follow its heights.
};

// `other` is set to that state and its camera.
void counterpart_find(const struct draw_item *item, const struct tracer *other,
                      struct counterpart *found);

// For a terrain: gives a triangle's corners in that camera's frame, and takes the look that it has.
void counterpart_on_ground(struct counterpart *counterpart, const struct frame *frame,
                           uint32_t triangle, struct vec3 corners[3]);

// A speck that leaves its box comes in again on the far side, as another.
bool counterpart_has_wrapped(const struct counterpart *counterpart, uint32_t triangle);
