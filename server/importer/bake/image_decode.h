// Image files to pixels.
#pragma once
#include "core/base/error.h"
#include "core/base/memory.h"

struct image {
    uint32_t width, height;
    uint8_t *pixels; // RGBA, top row first, for the caller to free().
};

bool image_decode(struct bytes file, struct image *image, struct error *err);

// Turns a photograph as its file's EXIF data says. A model's texture stays as it is stored, since
// that is what its coordinates refer to.
void image_make_upright(struct bytes file, struct image *image);
