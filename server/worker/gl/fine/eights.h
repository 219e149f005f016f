// Eight numbers at a time, for the files of this folder that are compiled for AVX2.
#pragma once
#include <immintrin.h>
#include <stdint.h>

typedef float floats __attribute__((vector_size(32), aligned(4)));
typedef int32_t ints __attribute__((vector_size(32), aligned(4)));

static inline floats every(float value)
{
    return _mm256_set1_ps(value);
}

static inline floats load(const float *values)
{
    return _mm256_loadu_ps(values);
}

static inline floats choose(ints mask, floats yes, floats no)
{
    return _mm256_blendv_ps(no, yes, (floats)mask);
}

static inline unsigned lane_bits(ints mask)
{
    return (unsigned)_mm256_movemask_ps((floats)mask);
}

static inline floats magnitude(floats value)
{
    return (floats)((ints)value & INT32_MAX);
}

// Where `a` is NaN, these give `b`.
static inline floats lower(floats a, floats b)
{
    return _mm256_min_ps(a, b);
}

static inline floats higher(floats a, floats b)
{
    return _mm256_max_ps(a, b);
}

static inline floats clamped(floats value, float low, float high)
{
    return lower(higher(value, every(low)), every(high));
}

// Rounded once.
static inline floats fused(floats a, floats b, floats plus)
{
    return _mm256_fmadd_ps(a, b, plus);
}

static inline ints least(ints a, ints b)
{
    return (ints)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

static inline ints greatest(ints a, ints b)
{
    return (ints)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

static inline ints rounded(floats value)
{
    return (ints)_mm256_cvtps_epi32(value);
}

static inline floats as_floats(ints value)
{
    return _mm256_cvtepi32_ps((__m256i)value);
}
