// Seeded placement in which nothing touches. Items are placed in order, and all find room.
#pragma once
#include "daemon/arrange/rests.h"

enum { PLACE_MAX_ITEMS = 1024 };

struct resting_item {
    struct rest rest; // At the item's own size. Its pose becomes the result.
    double spread;    // How far out it may lie, in radii of the disc.
};

// Turns and slides each item on z = 0, within a disc about the origin of which they would cover
// `density`. The disc grows while there is no room.
void place_resting(struct resting_item *items, size_t count, uint32_t seed, double density);

struct flying_item {
    struct vec3 centre; // Of a ball that holds the object, in its own frame.
    double radius;
    double travel; // The length of its straight path.

    // The results. The path runs from `start`, where `pose` puts the centre, to `start + path`.
    struct affine pose;
    struct vec3 start, path;
};

// Turns each item at random, and puts the middle of its path in a box about the origin. The box
// grows upwards while there is no room. Items that keep pace along their paths never meet.
void place_flying(struct flying_item *items, size_t count, uint32_t seed, struct vec3 half_size);
