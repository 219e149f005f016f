#include "common/model/kd_order.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/base/memory.h"

enum { SMALLEST_RUN = 4, MOST_ROUNDS = 48 };

struct entry {
    float centre[3];
    uint32_t triangle;
};

// Near the `wanted` lowest and a little towards the middle, so that few entries are left for the
// next round (Floyd and Rivest).
static float choose_pivot(const struct entry *entries, size_t count, size_t wanted, int axis)
{
    enum { SAMPLES = 32, MARGIN = 2 };
    if (count < 16 * SAMPLES) {
        float a = entries[0].centre[axis], b = entries[count / 2].centre[axis];
        return MAX(MIN(a, b), MIN(MAX(a, b), entries[count - 1].centre[axis]));
    }
    float sorted[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++) {
        float sample = entries[(2 * i + 1) * count / SAMPLES / 2].centre[axis];
        size_t at = i;
        for (; at > 0 && sorted[at - 1] > sample; at--) {
            sorted[at] = sorted[at - 1];
        }
        sorted[at] = sample;
    }
    return sorted[MARGIN + wanted * (SAMPLES - 2 * MARGIN) / count];
}

// Brings the `wanted` lowest entries to the front. It gives up on input that defeats its pivots,
// since any order is sound.
static void select_lowest(struct entry *entries, size_t count, size_t wanted, int axis)
{
    for (int round = 0; round < MOST_ROUNDS && wanted > 0 && wanted < count; round++) {
        float pivot = choose_pivot(entries, count, wanted, axis);
        size_t below = 0;
        for (int equal_too = 0; equal_too < 2 && below == 0; equal_too++) {
            float bound = equal_too ? nextafterf(pivot, INFINITY) : pivot;
            for (size_t i = 0; i < count; i++) {
                size_t is_low = entries[i].centre[axis] < bound;
                struct entry entry = entries[i];
                entries[i] = entries[below];
                entries[below] = entry;
                below += is_low;
            }
            if (equal_too && below >= wanted) {
                return;
            }
        }
        size_t done = wanted < below ? 0 : below;
        count = wanted < below ? below : count - below;
        entries += done;
        wanted -= done;
    }
}

static int longest_axis(const struct entry *entries, size_t count)
{
    float low[3] = {FLT_MAX, FLT_MAX, FLT_MAX}, high[3] = {-FLT_MAX, -FLT_MAX, -FLT_MAX};
    for (size_t i = 0; i < count; i += 1 + count / 256) {
        for (int axis = 0; axis < 3; axis++) {
            low[axis] = MIN(low[axis], entries[i].centre[axis]);
            high[axis] = MAX(high[axis], entries[i].centre[axis]);
        }
    }
    int longest = high[1] - low[1] > high[0] - low[0];
    return high[2] - low[2] > high[longest] - low[longest] ? 2 : longest;
}

// NOLINTNEXTLINE(misc-no-recursion): once for each bit of `size`, a power of two that holds them.
static void split(struct entry *entries, size_t count, size_t size)
{
    for (; count > SMALLEST_RUN; size /= 2) {
        if (count > size / 2) {
            select_lowest(entries, count, size / 2, longest_axis(entries, count));
            split(entries + size / 2, count - size / 2, size / 2);
            count = size / 2;
        }
    }
}

uint32_t *kd_order(const uint32_t *triangles, size_t count, const float *positions)
{
    struct entry *entries = memory_resize(NULL, count, sizeof *entries);
    for (size_t i = 0; i < count; i++) {
        entries[i] = (struct entry){.triangle = (uint32_t)i};
        for (size_t k = 0; k < 9; k++) {
            entries[i].centre[k % 3] +=
                0.25f * positions[3 * (size_t)triangles[3 * i + k / 3] + k % 3];
        }
    }
    size_t size = 1;
    while (size < count) {
        size *= 2;
    }
    split(entries, count, size);
    uint32_t *ordered = memory_resize(NULL, count, sizeof(uint32_t[3]));
    for (size_t i = 0; i < count; i++) {
        memcpy(ordered + 3 * i, triangles + 3 * (size_t)entries[i].triangle, sizeof(uint32_t[3]));
    }
    free(entries);
    return ordered;
}
