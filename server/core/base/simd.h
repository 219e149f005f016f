// Vectors of floats and of integers, as wide as this file's instruction set unless SIMD_LANES says
// otherwise. Every function is exact IEEE arithmetic, so every width gives the same bytes.
#pragma once
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <immintrin.h>
#endif

#if !defined(SIMD_LANES) && defined(__AVX512DQ__)
#define SIMD_LANES 16
#elif !defined(SIMD_LANES) && defined(__AVX2__)
#define SIMD_LANES 8
#elif !defined(SIMD_LANES)
#define SIMD_LANES 4
#endif

// A comparison gives a vint that has all bits set where it holds.
typedef float vfloat __attribute__((vector_size(4 * SIMD_LANES), aligned(4)));
typedef int32_t vint __attribute__((vector_size(4 * SIMD_LANES), aligned(4)));
typedef uint32_t vuint __attribute__((vector_size(4 * SIMD_LANES), aligned(4)));
// Two registers. Keep it to straight-line arithmetic: GCC would compare it lane by lane, and take
// it across a branch through memory.
typedef double vdouble __attribute__((vector_size(8 * SIMD_LANES), aligned(8)));

#if SIMD_LANES > 1
// Half the lanes, in one register.
typedef double vhalf __attribute__((vector_size(4 * SIMD_LANES), aligned(8)));
#endif

// SIMD_PICK(for AVX-512, for AVX2, for SSE2, for any processor)
#if SIMD_LANES == 16 && defined(__AVX512DQ__)
#define SIMD_PICK(avx512, avx2, sse2, any) avx512
#elif SIMD_LANES == 8 && defined(__AVX2__)
#define SIMD_PICK(avx512, avx2, sse2, any) avx2
#elif SIMD_LANES == 4 && defined(__SSE2__)
#define SIMD_PICK(avx512, avx2, sse2, any) sse2
#else
#define SIMD_PICK(avx512, avx2, sse2, any) any
#endif
#define SIMD_PICK_AVX(avx512, avx2, any) SIMD_PICK(avx512, avx2, any, any)

#define SIMD_INLINE static inline __attribute__((always_inline))
#define SIMD_ALL ((1u << SIMD_LANES) - 1)

// A vector whose lane `i` is `value`.
#define SIMD_MAP(type, value)                  \
    ({                                         \
        type mapped = {0};                     \
        for (int i = 0; i < SIMD_LANES; i++) { \
            mapped[i] = (value);               \
        }                                      \
        mapped;                                \
    })

// NOLINTBEGIN(bugprone-macro-parentheses): `lane` is a name that is being declared.
#define EACH_LANE(lane, bits)                                                  \
    for (unsigned lane##s_left = (bits), lane;                                 \
         lane##s_left && (lane = (unsigned)__builtin_ctz(lane##s_left), true); \
         lane##s_left &= lane##s_left - 1)
// NOLINTEND(bugprone-macro-parentheses)

SIMD_INLINE vfloat vsplat(float value)
{
    return value - (vfloat){0}; // Adding would lose the sign of a zero.
}

SIMD_INLINE vint visplat(int32_t value)
{
    return value + (vint){0};
}

SIMD_INLINE vfloat vload(const float *values)
{
    return *(const vfloat *)values; // GCC splits a memcpy in two, and reading that back stalls.
}

SIMD_INLINE vint viload(const void *values)
{
    return *(const vint *)values;
}

SIMD_INLINE void vstore(float *out, vfloat values)
{
    *(vfloat *)out = values;
}

SIMD_INLINE void vistore(void *out, vint values)
{
    *(vint *)out = values;
}

// 0, 1, 2 and so on.
SIMD_INLINE vint vlanes(void)
{
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return viload(numbers);
}

SIMD_INLINE vfloat vselect(vint mask, vfloat yes, vfloat no)
{
    vint both = ((vint)yes & mask) | ((vint)no & ~mask);
    return SIMD_PICK_AVX((vfloat)both, ((void)both, _mm256_blendv_ps(no, yes, (vfloat)mask)),
                         (vfloat)both);
}

SIMD_INLINE vint viselect(vint mask, vint yes, vint no)
{
    return (vint)vselect(mask, (vfloat)yes, (vfloat)no);
}

// A bit for each lane that is negative.
SIMD_INLINE unsigned vbits(vint mask)
{
    return (unsigned)SIMD_PICK(_mm512_movepi32_mask((__m512i)mask),
                               _mm256_movemask_ps((vfloat)mask), _mm_movemask_ps((vfloat)mask), ({
                                   int bits = 0;
                                   for (int i = 0; i < SIMD_LANES; i++) {
                                       bits |= (mask[i] < 0) << i;
                                   }
                                   bits;
                               }));
}

// A bit for each lane where `a` is less than `b`. GCC would take a comparison through a vector.
SIMD_INLINE unsigned vbits_less(vfloat a, vfloat b)
{
    return SIMD_PICK_AVX(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), vbits(a < b), vbits(a < b));
}

// Writes just those lanes.
SIMD_INLINE void vstore_where_less(void *out, vint values, vfloat a, vfloat b)
{
    SIMD_PICK_AVX(_mm512_mask_storeu_epi32(out, (__mmask16)vbits_less(a, b), (__m512i)values),
                  vistore(out, viselect(a < b, values, viload(out))),
                  vistore(out, viselect(a < b, values, viload(out))));
}

// Where either is NaN, these two give `b`.
SIMD_INLINE vfloat vmin(vfloat a, vfloat b)
{
    return SIMD_PICK(_mm512_min_ps(a, b), _mm256_min_ps(a, b), _mm_min_ps(a, b),
                     vselect(a < b, a, b));
}

SIMD_INLINE vfloat vmax(vfloat a, vfloat b)
{
    return SIMD_PICK(_mm512_max_ps(a, b), _mm256_max_ps(a, b), _mm_max_ps(a, b),
                     vselect(a > b, a, b));
}

// NaN becomes `low`.
SIMD_INLINE vfloat vclamp(vfloat value, float low, float high)
{
    return vmin(vmax(value, vsplat(low)), vsplat(high));
}

SIMD_INLINE vfloat vabs(vfloat value)
{
    return (vfloat)((vint)value & INT32_MAX);
}

// With its sign turned where `sign` is negative.
SIMD_INLINE vfloat vturn(vfloat value, vfloat sign)
{
    return (vfloat)((vint)value ^ ((vint)sign & INT32_MIN));
}

SIMD_INLINE vfloat vsqrt(vfloat value)
{
    return SIMD_PICK(_mm512_sqrt_ps(value), _mm256_sqrt_ps(value), _mm_sqrt_ps(value),
                     SIMD_MAP(vfloat, sqrtf(value[i])));
}

// a b + c, rounded once.
SIMD_INLINE vfloat vfma(vfloat a, vfloat b, vfloat c)
{
#if SIMD_PICK(0, 0, 1, 0)
    // With no such instruction, fmaf is slow. A double holds the product, and rounding its sum
    // again does no harm unless that lies halfway between two floats or is too small to be normal.
    __m128d low = _mm_cvtps_pd(a) * _mm_cvtps_pd(b) + _mm_cvtps_pd(c);
    __m128d high = _mm_cvtps_pd(_mm_movehl_ps(a, a)) * _mm_cvtps_pd(_mm_movehl_ps(b, b)) +
                   _mm_cvtps_pd(_mm_movehl_ps(c, c));
    vint tails = (vint)_mm_shuffle_ps((__m128)low, (__m128)high, 0x88) & 0x1fffffff;
    vint heads = (vint)_mm_shuffle_ps((__m128)low, (__m128)high, 0xdd) & INT32_MAX;
    if (__builtin_expect(
            !vbits((tails == 0x10000000) | ((heads > 0) & (heads < (1023 - 126) << 20))), 1)) {
        return _mm_movelh_ps(_mm_cvtpd_ps(low), _mm_cvtpd_ps(high));
    }
#endif
    return SIMD_PICK_AVX(_mm512_fmadd_ps(a, b, c), _mm256_fmadd_ps(a, b, c),
                         SIMD_MAP(vfloat, fmaf(a[i], b[i], c[i])));
}

// The same, for a plain `b`.
SIMD_INLINE vfloat vmad(vfloat a, float b, vfloat c)
{
    return vfma(a, vsplat(b), c);
}

#define vto_float(value) __builtin_convertvector(value, vfloat)
#define vto_double(value) __builtin_convertvector(value, vdouble)

#if SIMD_LANES > 1
// The lower or the upper half of the lanes.
SIMD_INLINE vhalf vwiden(vfloat values, int upper)
{
    return SIMD_PICK(
        _mm512_cvtps_pd(upper ? _mm512_extractf32x8_ps(values, 1) : _mm512_castps512_ps256(values)),
        _mm256_cvtps_pd(upper ? _mm256_extractf128_ps(values, 1) : _mm256_castps256_ps128(values)),
        _mm_cvtps_pd(upper ? _mm_movehl_ps(values, values) : (__m128)values), ({
            vhalf half = {0};
            for (int i = 0; i < SIMD_LANES / 2; i++) {
                half[i] = values[upper * SIMD_LANES / 2 + i];
            }
            half;
        }));
}

SIMD_INLINE vfloat vnarrow(vhalf lower, vhalf upper)
{
    return SIMD_PICK(
        _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(lower)), _mm512_cvtpd_ps(upper),
                           1),
        _mm256_set_m128(_mm256_cvtpd_ps(upper), _mm256_cvtpd_ps(lower)),
        _mm_movelh_ps(_mm_cvtpd_ps(lower), _mm_cvtpd_ps(upper)),
        SIMD_MAP(vfloat, (float)(i < SIMD_LANES / 2 ? lower : upper)[i % (SIMD_LANES / 2)]));
}
#endif

// To the nearest, or the even one of two. Processors differ on what does not fit.
SIMD_INLINE vint vround(vfloat value)
{
    return SIMD_PICK((vint)_mm512_cvtps_epi32(value), (vint)_mm256_cvtps_epi32(value),
                     (vint)_mm_cvtps_epi32(value), SIMD_MAP(vint, (int32_t)lrintf(value[i])));
}

SIMD_INLINE vfloat vfloor(vfloat value)
{
    return SIMD_PICK(_mm512_floor_ps(value), _mm256_floor_ps(value), ({
                         vfloat whole = vto_float(vround(value));
                         whole += vto_float(whole > value);
                         vselect((vabs(value) < 0x1p23f) & (whole != value), whole, value);
                     }),
                     SIMD_MAP(vfloat, floorf(value[i])));
}

SIMD_INLINE vfloat vceil(vfloat value)
{
    return SIMD_PICK_AVX(_mm512_ceil_ps(value), _mm256_ceil_ps(value), -vfloor(-value));
}

SIMD_INLINE vint vimin(vint a, vint b)
{
    return SIMD_PICK_AVX((vint)_mm512_min_epi32((__m512i)a, (__m512i)b),
                         (vint)_mm256_min_epi32((__m256i)a, (__m256i)b), b ^ ((a ^ b) & (a < b)));
}

SIMD_INLINE vint vimax(vint a, vint b)
{
    return SIMD_PICK_AVX((vint)_mm512_max_epi32((__m512i)a, (__m512i)b),
                         (vint)_mm256_max_epi32((__m256i)a, (__m256i)b), b ^ ((a ^ b) & (a > b)));
}

SIMD_INLINE vint viclamp(vint value, int32_t low, int32_t high)
{
    return vimin(vimax(value, visplat(low)), visplat(high));
}

// The least and the greatest of the lanes.
SIMD_INLINE float vleast(vfloat values)
{
    float least = values[0];
    for (int i = 1; i < SIMD_LANES; i++) {
        least = values[i] < least ? values[i] : least;
    }
    return least;
}

SIMD_INLINE int32_t vigreatest(vint values)
{
    int32_t greatest = values[0];
    for (int i = 1; i < SIMD_LANES; i++) {
        greatest = values[i] > greatest ? values[i] : greatest;
    }
    return greatest;
}

SIMD_INLINE float vgreatest(vfloat values)
{
    return -vleast(-values);
}

// Byte `number` of each lane.
SIMD_INLINE vint vbyte(vint values, int number)
{
    vint picks = (vlanes() & 3) * 4 + (number - 0x7f7f8000); // The top bit of a byte gives 0.
    (void)picks;
    return SIMD_PICK_AVX((vint)_mm512_shuffle_epi8((__m512i)values, (__m512i)picks),
                         (vint)_mm256_shuffle_epi8((__m256i)values, (__m256i)picks),
                         values >> 8 * number & 255);
}

SIMD_INLINE vint vload_shorts(const int16_t *values)
{
    return SIMD_PICK_AVX((vint)_mm512_cvtepi16_epi32(_mm256_loadu_si256((const void *)values)),
                         (vint)_mm256_cvtepi16_epi32(_mm_loadu_si128((const void *)values)),
                         SIMD_MAP(vint, values[i]));
}

SIMD_INLINE vint vlookup(const int32_t table[16], vint places)
{
    return SIMD_PICK_AVX(
        (vint)_mm512_permutexvar_epi32((__m512i)places, (__m512i)viload(table)),
        viselect(places << 28,
                 (vint)_mm256_permutevar8x32_epi32((__m256i)viload(table + 8), (__m256i)places),
                 (vint)_mm256_permutevar8x32_epi32((__m256i)viload(table), (__m256i)places)),
        SIMD_MAP(vint, table[places[i]]));
}

// Writes the lanes that have a bit side by side, and rubbish after them up to a whole vector.
SIMD_INLINE void vcompress(void *out, vint values, unsigned bits)
{
#if SIMD_PICK_AVX(1, 0, 0)
    vistore(out, (vint)_mm512_maskz_compress_epi32((__mmask16)bits, (__m512i)values));
#elif SIMD_PICK_AVX(0, 1, 0)
#define LANE(m, i) (((m) >> (i)&1u) * (i) << 4 * __builtin_popcount((m) & ((1u << (i)) - 1)))
#define ORDER(m) \
    (LANE(m, 1) | LANE(m, 2) | LANE(m, 3) | LANE(m, 4) | LANE(m, 5) | LANE(m, 6) | LANE(m, 7))
#define FOUR(m) ORDER(m), ORDER((m) + 1), ORDER((m) + 2), ORDER((m) + 3)
#define SIXTEEN(m) FOUR(m), FOUR((m) + 4), FOUR((m) + 8), FOUR((m) + 12)
#define QUARTER(m) SIXTEEN(m), SIXTEEN((m) + 16), SIXTEEN((m) + 32), SIXTEEN((m) + 48)
    static const int32_t orders[256] = {QUARTER(0), QUARTER(64), QUARTER(128), QUARTER(192)};
#undef LANE
#undef ORDER
#undef FOUR
#undef SIXTEEN
#undef QUARTER
    vint order = visplat(orders[bits]) >> 4 * vlanes();
    vistore(out, (vint)_mm256_permutevar8x32_epi32((__m256i)values, (__m256i)order));
#else
    for (int i = 0, count = 0; i < SIMD_LANES; count += (int)(bits >> i & 1), i++) {
        int32_t value = values[i];
        memcpy((int32_t *)out + count, &value, sizeof value);
    }
#endif
}

// The places of a gather, in memory: GCC would take them out of a register one by one, slowly.
#define SIMD_SPILL(name, vector) \
    uint32_t name[SIMD_LANES];   \
    vistore(name, vector);       \
    __asm__("" : "+m"(name))

// These read one, two or four values at each lane's place, and give each a vector. Plain loads are
// quicker than the gather instructions on many processors.
SIMD_INLINE vint vgather(const void *values, vint places)
{
    SIMD_SPILL(at, places);
    return SIMD_MAP(vint, ({
                        int32_t value;
                        memcpy(&value, (const int32_t *)values + at[i], sizeof value);
                        value;
                    }));
}

// The pairs at each place in `count` arrays, of at most two.
SIMD_INLINE void vgather_pairs(const void *const *arrays, int count, const uint32_t at[SIMD_LANES],
                               vfloat *out)
{
#if SIMD_PICK_AVX(1, 1, 0)
    vint rows[2][2] = {0};
#pragma GCC unroll 16
    for (int i = 0; i < SIMD_LANES; i++) {
        const int row = i / 2 % 2, slot = i / 4 * 2 + i % 2; // As the shuffles below take them.
#pragma GCC unroll 2
        for (int k = 0; k < count; k++) {
            int64_t pair;
            memcpy(&pair, (const float *)arrays[k] + at[i], sizeof pair);
            vint *held = &rows[k][row];
            *held = SIMD_PICK_AVX(
                (vint)(slot ? _mm512_mask_broadcastq_epi64((__m512i)*held, (__mmask8)(1 << slot),
                                                           _mm_cvtsi64_si128(pair))
                            : _mm512_set1_epi64(pair)),
                (vint)(slot == 0 ? _mm256_set1_epi64x(pair)
                       : slot == 1
                           ? _mm256_blend_epi32((__m256i)*held, _mm256_set1_epi64x(pair), 0x0c)
                       : slot == 2
                           ? _mm256_blend_epi32((__m256i)*held, _mm256_set1_epi64x(pair), 0x30)
                           : _mm256_blend_epi32((__m256i)*held, _mm256_set1_epi64x(pair), 0xc0)), );
        }
    }
#pragma GCC unroll 2
    for (int k = 0; k < count; k++) {
        vfloat first = (vfloat)rows[k][0], second = (vfloat)rows[k][1];
        out[2 * k] = SIMD_PICK_AVX(_mm512_shuffle_ps, _mm256_shuffle_ps, )(first, second, 0x88);
        out[2 * k + 1] = SIMD_PICK_AVX(_mm512_shuffle_ps, _mm256_shuffle_ps, )(first, second, 0xdd);
    }
#else
    for (int k = 0; k < 2 * count; k++) {
        out[k] = (vfloat)vgather((const float *)arrays[k / 2] + k % 2, viload(at));
    }
#endif
}

SIMD_INLINE void vgather2(const void *values, vint places, vfloat out[2])
{
    SIMD_SPILL(at, places);
    vgather_pairs(&values, 1, at, out);
}

// Four values from each of a quarter as many places.
SIMD_INLINE vfloat vload_fours(const float *values, const int at[(SIMD_LANES + 3) / 4])
{
    return SIMD_PICK_AVX(_mm512_insertf32x8(_mm512_castps256_ps512(
                                                _mm256_loadu2_m128(values + at[1], values + at[0])),
                                            _mm256_loadu2_m128(values + at[3], values + at[2]), 1),
                         _mm256_loadu2_m128(values + at[1], values + at[0]), vload(values + at[0]));
}

SIMD_INLINE void vtranspose(const float *const places[SIMD_LANES], vfloat out[4])
{
#if SIMD_PICK(1, 1, 1, 0)
#define WIDE(name) SIMD_PICK(_mm512_##name, _mm256_##name, _mm_##name, )
    vfloat rows[4];
    for (int i = 0; i < 4; i++) {
        rows[i] = SIMD_PICK(
            _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_loadu2_m128(places[i + 4], places[i])),
                               _mm256_loadu2_m128(places[i + 12], places[i + 8]), 1),
            _mm256_loadu2_m128(places[i + 4], places[i]), _mm_loadu_ps(places[i]), );
    }
    vfloat xy01 = WIDE(unpacklo_ps)(rows[0], rows[1]), xy23 = WIDE(unpacklo_ps)(rows[2], rows[3]);
    vfloat zw01 = WIDE(unpackhi_ps)(rows[0], rows[1]), zw23 = WIDE(unpackhi_ps)(rows[2], rows[3]);
    out[0] = WIDE(shuffle_ps)(xy01, xy23, 0x44);
    out[1] = WIDE(shuffle_ps)(xy01, xy23, 0xee);
    out[2] = WIDE(shuffle_ps)(zw01, zw23, 0x44);
    out[3] = WIDE(shuffle_ps)(zw01, zw23, 0xee);
#undef WIDE
#else
    for (int k = 0; k < 4; k++) {
        out[k] = SIMD_MAP(vfloat, places[i][k]);
    }
#endif
}

SIMD_INLINE void vgather4(const float *values, vint places, vfloat out[4])
{
    SIMD_SPILL(at, places);
    const float *starts[SIMD_LANES];
    for (int i = 0; i < SIMD_LANES; i++) {
        starts[i] = values + at[i];
    }
    vtranspose(starts, out);
}

#if SIMD_LANES > 1
// The same for doubles, from half as many places.
SIMD_INLINE void vtranspose_doubles(const double *const places[SIMD_LANES / 2], vhalf out[4])
{
#if SIMD_PICK_AVX(1, 1, 0)
#pragma GCC unroll 2
    for (int k = 0; k < 4; k += 2) {
        vhalf rows[2];
        for (int i = 0; i < 2; i++) {
            __m256d low = _mm256_loadu2_m128d(places[i + 2] + k, places[i] + k);
            rows[i] = SIMD_PICK_AVX(
                _mm512_insertf64x4(_mm512_castpd256_pd512(low),
                                   _mm256_loadu2_m128d(places[i + 6] + k, places[i + 4] + k), 1),
                low, );
        }
        out[k] = SIMD_PICK_AVX(_mm512_unpacklo_pd, _mm256_unpacklo_pd, )(rows[0], rows[1]);
        out[k + 1] = SIMD_PICK_AVX(_mm512_unpackhi_pd, _mm256_unpackhi_pd, )(rows[0], rows[1]);
    }
#else
    for (int k = 0; k < 4; k++) {
        out[k] = (vhalf){places[0][k], places[1][k]};
    }
#endif
}

// The even or the odd lanes of one vector and then of another.
SIMD_INLINE vint vdeal(vint first, vint second, int odd)
{
    return SIMD_PICK(
        (vint)_mm512_permutex2var_epi32((__m512i)first, (__m512i)(2 * vlanes() + odd),
                                        (__m512i)second),
        (vint)_mm256_permute4x64_pd(
            (__m256d)(odd ? _mm256_shuffle_ps((__m256)first, (__m256)second, 0xdd)
                          : _mm256_shuffle_ps((__m256)first, (__m256)second, 0x88)),
            0xd8),
        (vint)(odd ? _mm_shuffle_ps((__m128)first, (__m128)second, 0xdd)
                   : _mm_shuffle_ps((__m128)first, (__m128)second, 0x88)),
        SIMD_MAP(vint, (i < SIMD_LANES / 2 ? first : second)[(2 * i + odd) % SIMD_LANES]));
}
#endif

// Reads three values for each lane, and gives each of the three a vector.
SIMD_INLINE void vload_triples(const float *values, vfloat out[3])
{
    const vfloat given[] = {vload(values), vload(values + SIMD_LANES),
                            vload(values + 2 * SIMD_LANES)};
    (void)given;
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        vint at = 3 * vlanes() + k;
        (void)at;
        out[k] =
            SIMD_PICK_AVX(vselect(at >= 32, _mm512_permutexvar_ps((__m512i)at, given[2]),
                                  _mm512_permutex2var_ps(given[0], (__m512i)at, given[1])),
                          vselect(at >= 16, _mm256_permutevar8x32_ps(given[2], (__m256i)at),
                                  vselect(at >= 8, _mm256_permutevar8x32_ps(given[1], (__m256i)at),
                                          _mm256_permutevar8x32_ps(given[0], (__m256i)at))),
                          SIMD_MAP(vfloat, values[3 * i + k]));
    }
}

// Writes the three low bytes of each of the first `count` lanes.
SIMD_INLINE void vstore_triples(uint8_t *out, vint values, int count)
{
#if SIMD_PICK_AVX(1, 1, 0)
    if (count >= SIMD_LANES) {
        const __m128i order = _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0);
#if SIMD_PICK_AVX(1, 0, 0)
        __m512i packed = _mm512_permutexvar_epi32(
            _mm512_cvtepu8_epi32(order),
            _mm512_shuffle_epi8((__m512i)values, _mm512_broadcast_i32x4(order)));
        _mm256_storeu_si256((void *)out, _mm512_castsi512_si256(packed));
        _mm_storeu_si128((void *)(out + 32), _mm512_extracti32x4_epi32(packed, 2));
#else
        __m256i packed = _mm256_permutevar8x32_epi32(
            _mm256_shuffle_epi8((__m256i)values, _mm256_broadcastsi128_si256(order)),
            _mm256_cvtepu8_epi32(order));
        _mm_storeu_si128((void *)out, _mm256_castsi256_si128(packed));
        _mm_storel_epi64((void *)(out + 16), _mm256_extracti128_si256(packed, 1));
#endif
        return;
    }
#endif
    for (int i = 0; i < count && i < SIMD_LANES; i++) {
        for (int k = 0; k < 3; k++) {
            out[3 * i + k] = (uint8_t)(values[i] >> 8 * k);
        }
    }
}

// Writes the first `count` lanes.
SIMD_INLINE void vstore_some(void *out, vint values, int count)
{
    if (count >= SIMD_LANES) {
        vistore(out, values);
    } else {
        memcpy(out, &values, 4 * (size_t)count);
    }
}

// To 2 parts in ten million, for powers from -126 to 127: the Taylor series about a whole power.
SIMD_INLINE vfloat vexp2(vfloat power)
{
    static const float terms[] = {
        1.5403530e-4f, 1.3333558e-3f, 9.6181291e-3f, 5.5504109e-2f, 0.24022651f, 0.69314718f, 1};
    power = vclamp(power, -126, 127);
    vint whole = vround(power);
    vfloat rest = power - vto_float(whole), sum = vsplat(1.5252734e-5f);
    for (int i = 0; i < 7; i++) {
        sum = vfma(sum, rest, vsplat(terms[i]));
    }
    return sum * (vfloat)((whole + 127) << 23);
}

// To 2 parts in ten million, for normal numbers above 0: the series of the inverse hyperbolic
// tangent.
SIMD_INLINE vfloat vlog2(vfloat value)
{
    vint whole = ((vint)value - 0x3f3504f3) >> 23; // It leaves from 0.71 to 1.41.
    vfloat rest = (vfloat)((vuint)value - ((vuint)whole << 23));
    vfloat ratio = (rest - 1) / (rest + 1), square = ratio * ratio;
    vfloat sum = vfma(vmad(square, 0.41219858f, vsplat(0.57707802f)), square, vsplat(0.96179669f));
    return vfma(vfma(sum, square, vsplat(2.8853901f)), ratio, vto_float(whole));
}

// To 2 millionths of a radian, by an odd polynomial on the first octant.
SIMD_INLINE vfloat vatan2(vfloat y, vfloat x)
{
    static const float terms[] = {0.05265332f, -0.11643287f, 0.19354346f, -0.33262347f,
                                  0.99997726f};
    vfloat slope = vmin(vabs(x), vabs(y)) / vmax(vmax(vabs(x), vabs(y)), vsplat(1e-30f));
    vfloat angle = vsplat(-0.0117212f);
    for (int i = 0; i < 5; i++) {
        angle = vfma(angle, slope * slope, vsplat(terms[i]));
    }
    angle = vselect(vabs(y) > vabs(x), 1.57079633f - angle * slope, angle * slope);
    return vturn(vselect(x < 0, 3.14159265f - angle, angle), y);
}

// To 4 millionths, for modest angles: the Taylor series on the quarter turn either side of 0.
SIMD_INLINE vfloat vsin(vfloat angle)
{
    vint halves = vround(angle * 0.318309886f);
    vfloat rest = vmad(vto_float(halves), -3.14159265f, angle), square = rest * rest;
    vfloat sum = ((square * (1.0f / 362880) - 1.0f / 5040) * square + 1.0f / 120) * square;
    return vturn(((sum - 1.0f / 6) * square + 1) * rest, (vfloat)((vuint)halves << 31));
}
