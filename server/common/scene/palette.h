// The annotation colours: a pure function of the index, with no repeat in 2^24.
#pragma once
#include <stdint.h>

enum { PALETTE_SIZE = 1 << 24 };

// 0xRRGGBB. Index 0 is black.
uint32_t palette_color(uint32_t index);

// Ids beyond the palette go round it again, leaving out black.
static inline uint32_t palette_color_of_id(uint32_t id)
{
    return palette_color((id - 1) % (PALETTE_SIZE - 1) + 1);
}
