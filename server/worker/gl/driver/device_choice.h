// From --device to the devices that EGL offers.
#pragma once
#include "worker/gl/driver/device.h"

// `choices` is all, or a list with commas of auto, cpu, cpu-as-gpu, indices and cuda:N. Checks that
// they all work and are of one kind, and opens the first.
bool device_choose(struct device *device, const char *choices, struct error *err);

// A line for each device, on standard output.
bool device_print_all(struct error *err);
