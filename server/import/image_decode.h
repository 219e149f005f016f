// Image files to pixels.
#pragma once
#include "base/error.h"
#include "base/memory.h"

struct image {
    uint32_t width, height;
    uint8_t *pixels; // RGBA, top row first, for the caller to free().
};

// Fails with ERROR_BUDGET_EXCEEDED when memory, rather than the file, is at fault.
bool image_decode(struct bytes file, struct image *image, struct error *err);
