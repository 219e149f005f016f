// Tells from a world's journal whether a camera would see anything new.
#pragma once
#include "daemon/world/world.h"

// What the last frame was of. Zero is no frame.
struct change_detector {
    struct camera camera;
    double elevations_deg[LIMIT_BEAMS]; // That it borrows.
    uint64_t cursor;
    unsigned effects;
};

// If so, or if the camera or the allowed `effects` differ, it takes a frame to follow. `quality` is
// NULL if the frame has no picture.
bool change_detector_poll(struct change_detector *detector, const struct world *world,
                          const struct camera *camera, const struct quality *quality,
                          unsigned effects);
