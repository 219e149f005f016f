// An OpenGL ES context with no window, current on the calling thread.
#pragma once
#include "worker/job.h"

struct device {
    struct device_info info;
    bool clip_control; // Clip-space depth runs from 0 to 1.
    int subpixel_bits, longest_texture;
    void *display, *context;
};

// `choice` is auto, cpu, an index or cuda:N.
bool device_open(struct device *device, const char *choice, struct error *err);
void device_close(struct device *device);

// A line for each device, on standard output.
bool device_print_all(struct error *err);
