// Vectors of floats and of integers, as wide as this file's instruction set unless SIMD_LANES says
// otherwise. Every function is exact IEEE arithmetic, so every width gives the same bytes.
#pragma once
#include <math.h>
#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <immintrin.h>
#endif

#if !defined(SIMD_LANES) && defined(__AVX2__)
#define SIMD_LANES 8
#elif !defined(SIMD_LANES)
#define SIMD_LANES 4
#endif

// A comparison gives a vint that has all bits set where it holds.
typedef float vfloat __attribute__((vector_size(4 * SIMD_LANES), aligned(4)));
typedef int32_t vint __attribute__((vector_size(4 * SIMD_LANES), aligned(4)));

// SIMD_PICK(for AVX2, for SSE2, for any processor)
#if SIMD_LANES == 8 && defined(__AVX2__)
#define SIMD_PICK(avx2, sse2, any) avx2
#elif SIMD_LANES == 4 && defined(__SSE2__)
#define SIMD_PICK(avx2, sse2, any) sse2
#else
#define SIMD_PICK(avx2, sse2, any) any
#endif
#define SIMD_PICK_AVX2(avx2, any) SIMD_PICK(avx2, any, any)

// A vector whose lane `i` is `value`.
#define SIMD_MAP(type, value)                  \
    ({                                         \
        type mapped = {0};                     \
        for (int i = 0; i < SIMD_LANES; i++) { \
            mapped[i] = (value);               \
        }                                      \
        mapped;                                \
    })

static inline vfloat vsplat(float value)
{
    return value - (vfloat){0}; // Adding would lose the sign of a zero.
}

static inline vfloat vload(const float *values)
{
    return *(const vfloat *)values; // GCC splits a memcpy in two, and reading that back stalls.
}

static inline vfloat vselect(vint mask, vfloat yes, vfloat no)
{
    return SIMD_PICK_AVX2(_mm256_blendv_ps(no, yes, (vfloat)mask),
                          (vfloat)(((vint)yes & mask) | ((vint)no & ~mask)));
}

// A bit for each lane that is negative.
static inline unsigned vbits(vint mask)
{
    return (unsigned)SIMD_PICK(_mm256_movemask_ps((vfloat)mask), _mm_movemask_ps((vfloat)mask), ({
                                   int bits = 0;
                                   for (int i = 0; i < SIMD_LANES; i++) {
                                       bits |= (mask[i] < 0) << i;
                                   }
                                   bits;
                               }));
}

// Where either is NaN, these two give `b`.
static inline vfloat vmin(vfloat a, vfloat b)
{
    return SIMD_PICK(_mm256_min_ps(a, b), _mm_min_ps(a, b), vselect(a < b, a, b));
}

static inline vfloat vmax(vfloat a, vfloat b)
{
    return SIMD_PICK(_mm256_max_ps(a, b), _mm_max_ps(a, b), vselect(a > b, a, b));
}

static inline vfloat vclamp(vfloat value, float low, float high)
{
    return vmin(vmax(value, vsplat(low)), vsplat(high));
}

static inline vfloat vabs(vfloat value)
{
    return (vfloat)((vint)value & INT32_MAX);
}

static inline vfloat vsqrt(vfloat value)
{
    return SIMD_PICK(_mm256_sqrt_ps(value), _mm_sqrt_ps(value), SIMD_MAP(vfloat, sqrtf(value[i])));
}

// a b + c, rounded once.
static inline vfloat vfma(vfloat a, vfloat b, vfloat c)
{
    return SIMD_PICK_AVX2(_mm256_fmadd_ps(a, b, c), SIMD_MAP(vfloat, fmaf(a[i], b[i], c[i])));
}

static inline vfloat vto_float(vint value)
{
    return __builtin_convertvector(value, vfloat);
}

// To the nearest, or the even one of two.
static inline vint vround(vfloat value)
{
    return SIMD_PICK((vint)_mm256_cvtps_epi32(value), (vint)_mm_cvtps_epi32(value),
                     SIMD_MAP(vint, (int32_t)lrintf(value[i])));
}

static inline vfloat vfloor(vfloat value)
{
    return SIMD_PICK(_mm256_floor_ps(value), ({
                         vfloat whole = vto_float(vround(value));
                         whole += vto_float(whole > value);
                         vselect((vabs(value) < 0x1p23f) & (whole != value), whole, value);
                     }),
                     SIMD_MAP(vfloat, floorf(value[i])));
}

static inline vfloat vceil(vfloat value)
{
    return SIMD_PICK_AVX2(_mm256_ceil_ps(value), -vfloor(-value));
}

static inline vint vimin(vint a, vint b)
{
    return SIMD_PICK_AVX2((vint)_mm256_min_epi32((__m256i)a, (__m256i)b), b ^ ((a ^ b) & (a < b)));
}

static inline vint vimax(vint a, vint b)
{
    return SIMD_PICK_AVX2((vint)_mm256_max_epi32((__m256i)a, (__m256i)b), b ^ ((a ^ b) & (a > b)));
}

static inline vint vgather(const int32_t *values, vint places)
{
    return SIMD_PICK_AVX2((vint)_mm256_i32gather_epi32(values, (__m256i)places, 4),
                          SIMD_MAP(vint, values[places[i]]));
}

// Reads four floats at each lane's place, and gives each of the four a vector. That is quicker than
// the gather instructions on many processors.
static inline void vtranspose(const float *const places[SIMD_LANES], vfloat out[4])
{
#if SIMD_LANES == 8 && defined(__AVX2__)
    vfloat rows[4];
    for (int i = 0; i < 4; i++) {
        rows[i] = _mm256_loadu2_m128(places[i + 4], places[i]);
    }
    vfloat xy01 = _mm256_unpacklo_ps(rows[0], rows[1]), xy23 = _mm256_unpacklo_ps(rows[2], rows[3]);
    vfloat zw01 = _mm256_unpackhi_ps(rows[0], rows[1]), zw23 = _mm256_unpackhi_ps(rows[2], rows[3]);
    out[0] = _mm256_shuffle_ps(xy01, xy23, 0x44);
    out[1] = _mm256_shuffle_ps(xy01, xy23, 0xee);
    out[2] = _mm256_shuffle_ps(zw01, zw23, 0x44);
    out[3] = _mm256_shuffle_ps(zw01, zw23, 0xee);
#else
    for (int k = 0; k < 4; k++) {
        out[k] = SIMD_MAP(vfloat, places[i][k]);
    }
#endif
}

// To 2 parts in ten million, for powers from -126 to 127: the Taylor series about a whole power.
static inline vfloat vexp2(vfloat power)
{
    static const float terms[] = {
        1.5403530e-4f, 1.3333558e-3f, 9.6181291e-3f, 5.5504109e-2f, 0.24022651f, 0.69314718f, 1};
    power = vclamp(power, -126, 127);
    vint whole = vround(power);
    vfloat rest = power - vto_float(whole), sum = vsplat(1.5252734e-5f);
    for (int i = 0; i < 7; i++) {
        sum = sum * rest + terms[i];
    }
    return sum * (vfloat)((whole + 127) << 23);
}
