// The image formats that can hold linear light: Radiance HDR and NumPy's .npy.
#pragma once
#include "core/base/error.h"
#include "core/base/memory.h"

// Top row first. On success one of the two arrays is set; the caller frees both in any case.
struct samples {
    uint32_t width, height;
    uint8_t *srgb; // RGBA.
    float *linear; // RGB, from 0 to the largest 16-bit float.
};

bool samples_read_radiance(struct bytes file, struct samples *samples, struct error *err);
bool samples_read_npy(struct bytes file, struct samples *samples, struct error *err);
