// A pinhole camera with OpenCV's axes. Whole pixel coordinates are pixel centres.
#pragma once
#include "base/affine.h"

struct camera {
    int width, height;
    double fx, fy, cx, cy, skew;
    double near, far;
    struct affine pose; // Camera to world; rigid.
};

// The same field of view on another grid of pixels.
static inline struct camera camera_resized(struct camera camera, int width, int height)
{
    if (width != camera.width || height != camera.height) {
        double across = (double)width / camera.width, down = (double)height / camera.height;
        camera.fx *= across;
        camera.skew *= across;
        camera.cx = (camera.cx + 0.5) * across - 0.5;
        camera.fy *= down;
        camera.cy = (camera.cy + 0.5) * down - 0.5;
        camera.width = width;
        camera.height = height;
    }
    return camera;
}
