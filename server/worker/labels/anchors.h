// Ties a keypoint to the link, node or skin that it lies on, so that it moves with that.
#pragma once
#include "worker/frame/frame.h"

struct anchor {
    struct affine to_world;
    struct vec3 point;
};

// The keypoint's object must be on the frame.
struct anchor anchors_place(const struct frame *frame, const struct keypoint *keypoint);
