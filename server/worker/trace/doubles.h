// Vectors of doubles, and of points in double precision.
#pragma once
#include "core/base/box.h"
#include "worker/frame/shading.h"

#define EACH_HALF(half) _Pragma("GCC unroll 2") for (int(half) = 0; (half) < 2; (half)++)

// A vfloat of `value`, in which `h` is the half.
#define NARROWED(value)                \
    ({                                 \
        vhalf halves[2];               \
        EACH_HALF(h)                   \
        {                              \
            halves[h] = (value);       \
        }                              \
        vnarrow(halves[0], halves[1]); \
    })

enum { HALF_LANES = SIMD_LANES / 2 };

// What comparing two of those gives.
typedef int64_t vhalf_mask __attribute__((vector_size(4 * SIMD_LANES), aligned(8)));

SIMD_INLINE vhalf hsplat(double value)
{
    return value - (vhalf){0};
}

// A bit for each lane that is set, in its place among those of a whole vector.
SIMD_INLINE unsigned hbits(vhalf_mask mask, int half)
{
    return (unsigned)SIMD_PICK(_mm512_movepi64_mask((__m512i)mask), _mm256_movemask_pd((vhalf)mask),
                               _mm_movemask_pd((vhalf)mask), ((mask[0] & 1) | (mask[1] & 2)))
           << half * HALF_LANES;
}

// The reverse of that.
SIMD_INLINE vhalf_mask hmask(unsigned bits, int half)
{
    static const int64_t lanes[] = {1, 2, 4, 8, 16, 32, 64, 128};
    return (*(const vhalf_mask *)lanes & (bits >> half * HALF_LANES)) != 0;
}

SIMD_INLINE vhalf hselect(vhalf_mask mask, vhalf yes, vhalf no)
{
    return (vhalf)(((vhalf_mask)yes & mask) | ((vhalf_mask)no & ~mask));
}

// The bits of a whole vector for `condition`, in which `h` is the half.
#define BITS_WHERE(condition)             \
    ({                                    \
        unsigned where = 0;               \
        EACH_HALF(h)                      \
        {                                 \
            where |= hbits(condition, h); \
        }                                 \
        where;                            \
    })

// One lane of two halves, which can be assigned to.
#define LANE_OF(halves, lane) (halves)[(lane) / HALF_LANES][(lane) % HALF_LANES]

typedef struct {
    vhalf x, y, z;
} double3;

SIMD_INLINE double3 dsplat(struct vec3 v)
{
    return (double3){hsplat(v.x), hsplat(v.y), hsplat(v.z)};
}

SIMD_INLINE struct vec3 dlane(const double3 halves[2], unsigned lane)
{
    const double3 *half = &halves[lane / HALF_LANES];
    lane %= HALF_LANES;
    return (struct vec3){half->x[lane], half->y[lane], half->z[lane]};
}

SIMD_INLINE double3 dselect(vhalf_mask mask, double3 yes, double3 no)
{
    return (double3){hselect(mask, yes.x, no.x), hselect(mask, yes.y, no.y),
                     hselect(mask, yes.z, no.z)};
}

SIMD_INLINE double3 dadd(double3 a, double3 b)
{
    return (double3){a.x + b.x, a.y + b.y, a.z + b.z};
}

SIMD_INLINE double3 dsub(double3 a, double3 b)
{
    return (double3){a.x - b.x, a.y - b.y, a.z - b.z};
}

SIMD_INLINE double3 dscale(double3 a, vhalf factor)
{
    return (double3){a.x * factor, a.y * factor, a.z * factor};
}

SIMD_INLINE vhalf ddot(double3 a, double3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

SIMD_INLINE double3 dcross(double3 a, double3 b)
{
    return (double3){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

SIMD_INLINE vhalf dlength(double3 a)
{
    vhalf square = ddot(a, a);
    return SIMD_PICK(_mm512_sqrt_pd(square), _mm256_sqrt_pd(square), _mm_sqrt_pd(square),
                     ((vhalf){sqrt(square[0]), sqrt(square[1])}));
}

SIMD_INLINE double3 dturned(const struct affine *a, double3 v)
{
    return (double3){a->m[0][0] * v.x + a->m[0][1] * v.y + a->m[0][2] * v.z,
                     a->m[1][0] * v.x + a->m[1][1] * v.y + a->m[1][2] * v.z,
                     a->m[2][0] * v.x + a->m[2][1] * v.y + a->m[2][2] * v.z};
}

SIMD_INLINE double3 dmoved(const struct affine *a, double3 v)
{
    v = dturned(a, v);
    return (double3){v.x + a->m[0][3], v.y + a->m[1][3], v.z + a->m[2][3]};
}

SIMD_INLINE double3 dwidened(real3 a, int half)
{
    return (double3){vwiden(a.x, half), vwiden(a.y, half), vwiden(a.z, half)};
}

SIMD_INLINE real3 dnarrowed(double3 low, double3 high)
{
    return (real3){vnarrow(low.x, high.x), vnarrow(low.y, high.y), vnarrow(low.z, high.z)};
}
