// Draws a picture after those that its portals and its planar reflector show, and theirs.
#pragma once
#include "worker/gl/driver/device.h"
#include "worker/gl/picture.h"

struct views {
    struct studio *studio;
    struct device *device;
    const struct job *job;
    uint8_t *frames;       // The frame arena, which holds the job's targets.
    float *target_seconds; // For each of those, what its picture cost.
};

// `picture` has its snapshot, camera and labels set. Its camera is the job's, or a face of
// that. Leaves the finished picture bound.
void views_draw(const struct views *views, struct picture picture);
