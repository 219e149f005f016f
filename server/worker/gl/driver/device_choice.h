// From --device to the devices that EGL offers.
#pragma once
#include "worker/gl/driver/device.h"

struct device_choice {
    char text[48];
};

// Takes the first of a list with commas. The list becomes NULL after its last.
struct device_choice device_next_choice(const char **choices);

// N for auto:N, 0 for auto, and -1 for anything else.
int device_turn(const char *choice);

// Whether the kernel offers anything that could be one. It loads no driver to find out.
bool device_may_have_gpu(void);

// `choices` is all, or a list with commas of auto, auto:N, cpu-as-gpu, indices and cuda:N. Checks
// that they all work and are of one kind, and opens the first. Here auto and all take only GPUs.
bool device_choose(struct device *device, const char *choices, struct error *err);

// A line for each device, on standard output. False if none of them works.
bool device_print_all(struct error *err);
