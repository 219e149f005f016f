// One object's pixels, and the forms in which datasets store them.
#pragma once
#include "core/base/error.h"
#include "core/base/memory.h"

// Pixels of one column, from `top` down.
struct mask_run {
    uint16_t column, top, length; // At least one pixel.
};

// The runs go by column, then downwards. They never overlap, but may touch.
struct mask {
    int width, height;
    const struct mask_run *runs;
    size_t count;
};

typedef ARRAY(char) mask_bytes;
typedef ARRAY(int32_t) mask_ring;

uint64_t mask_pixels(const struct mask *mask);

// COCO's x, y, w and h; all 0 for an empty mask.
void mask_box(const struct mask *mask, int box[4]);

// Replaces `text` with COCO's compressed `counts`, and a closing NUL.
void mask_rle(const struct mask *mask, mask_bytes *text);

// Appends an 8-bit grey PNG of 0 and 255 to `file`.
bool mask_png(const struct mask *mask, mask_bytes *file, struct error *err);

// Replaces `ring` with x, y, x, y... in corner coordinates: one ring along the edges of the pixels,
// whose pieces and holes are joined by edges that are walked both ways. Empty for an empty mask.
void mask_outline(const struct mask *mask, mask_ring *ring);
