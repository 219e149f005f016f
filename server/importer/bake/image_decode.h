// Image files to pixels. A file's first bytes tell its format, whatever its name.
#pragma once
#include "core/base/error.h"
#include "core/base/memory.h"

struct samples;

struct image {
    uint32_t width, height;
    uint8_t *pixels; // RGBA, top row first, for the caller to free().
};

enum image_content {
    IMAGE_DATA,  // Such as normals, whose numbers stay as they are.
    IMAGE_SRGB,  // Colours that are sRGB, whatever the file says.
    IMAGE_COLOR, // Colours, which are converted to sRGB from the file's profile.
};

// A model's texture. EXIF does not turn it, since its coordinates refer to it as it is stored.
// An error's message continues the image's name.
bool image_decode(struct bytes file, enum image_content content, struct image *image,
                  struct error *err);

// A picture on its own: upright, in sRGB's colours, and as linear light if that is what it holds.
bool image_decode_picture(struct bytes file, struct samples *samples, struct error *err);
