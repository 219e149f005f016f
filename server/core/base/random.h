// Random numbers that depend only on a seed and an item.
#pragma once
#include <stdint.h>

// One step of the SplitMix64 generator, which also serves as a hash.
static inline uint64_t random_mix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

#define RANDOM_STEP 0x9e3779b97f4a7c15u // Each number moves a stream on by this.

// The next number of a stream, in [0, 1).
static inline double random_next(uint64_t *stream)
{
    return (double)(int64_t)(random_mix(*stream += RANDOM_STEP) >> 11) * 0x1p-53;
}

static inline uint64_t random_stream(uint32_t seed, uint32_t item)
{
    uint64_t key = (uint64_t)seed << 32 | item;
    return (uint64_t)(random_next(&key) * 0x1p53);
}
