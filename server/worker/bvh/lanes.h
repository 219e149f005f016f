// Four floats at a time.
#pragma once
#include <stdint.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif

typedef float lanes __attribute__((vector_size(16)));
typedef int32_t lane_mask __attribute__((vector_size(16)));

static inline lanes lanes_choose(lane_mask mask, lanes yes, lanes no)
{
    return (lanes)(((lane_mask)yes & mask) | ((lane_mask)no & ~mask));
}

// Where either is NaN, the least and the greatest are the second.
#ifdef __SSE__
#define lanes_min _mm_min_ps
#define lanes_max _mm_max_ps
#define lanes_bits(mask) ((unsigned)_mm_movemask_ps((lanes)(mask)))
#else
static inline lanes lanes_min(lanes a, lanes b)
{
    return lanes_choose(a < b, a, b);
}

static inline lanes lanes_max(lanes a, lanes b)
{
    return lanes_choose(a > b, a, b);
}

static inline unsigned lanes_bits(lane_mask mask)
{
    lane_mask bits = mask & (lane_mask){1, 2, 4, 8};
    return (unsigned)(bits[0] | bits[1] | bits[2] | bits[3]);
}
#endif

static inline lanes lanes_abs(lanes values)
{
    return (lanes)((lane_mask)values & INT32_MAX);
}

// Moves each away from 0, as a capsule's z.
static inline lanes lanes_stretched(lanes values, float stretch)
{
    const lanes zero = {0};
    return values + lanes_choose(values < 0, zero - stretch, zero + stretch);
}
