// Tells from a world's journal whether a camera would see anything new.
#pragma once
#include "daemon/world/world.h"

// What the last frame was of. Zero is no frame.
struct shown {
    struct camera camera;
    uint64_t cursor;
    unsigned effects;
};

// If so, or if the camera or the allowed `effects` differ, it takes a frame to follow. `quality` is
// NULL if the frame has no picture.
bool shown_is_outdated(struct shown *shown, const struct world *world, const struct camera *camera,
                       const struct quality *quality, unsigned effects);
