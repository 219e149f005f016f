// Channel values are ranked so that early ones lie far apart. Round m holds every triple of ranks
// whose largest is m, and so starts at index m^3. The order is UnrealCV's.
#include "common/scene/palette.h"

#include <math.h>

// 0, 255, 127, 63, 191, 31, 95...: each doubling of the rank halves the spacing.
static uint32_t level(uint32_t rank)
{
    if (rank < 2) {
        return rank * 255;
    }
    if (rank >= 129) {
        return 2 * (rank - 128); // The last spacing would give 0 again, and skips it.
    }
    uint32_t first = 1u << (31 - __builtin_clz(rank - 1)), step = 128 / first;
    return (2 * (rank - 1 - first) + 1) * step - 1;
}

uint32_t palette_color(uint32_t index)
{
    uint32_t round = (uint32_t)cbrt(index + 0.5), rest = index - round * round * round;
    // Bit 0 pins blue to the round's rank, bit 1 green and bit 2 red; the others run below it.
    uint32_t pinned = 1;
    for (; pinned < 7; pinned++) {
        uint32_t count = __builtin_popcount(pinned) == 1 ? round * round : round;
        if (rest < count) {
            break;
        }
        rest -= count;
    }
    uint32_t color = 0;
    for (int channel = 0; channel < 3; channel++) {
        uint32_t rank = round;
        if (!(pinned >> channel & 1) && round > 0) {
            rank = rest % round;
            rest /= round;
        }
        color |= level(rank) << (8 * channel);
    }
    return color;
}
