// The shading functions of shaders/, for a vector of pixels. shaders/real.glsl is this file's twin.
#pragma once
#include "core/base/simd.h"

typedef vfloat real;
typedef struct {
    real x, y, z;
} real3;

// clang-format off
#define FN static inline
FN real3 add3(real3 a, real3 b) { return (real3){a.x + b.x, a.y + b.y, a.z + b.z}; }
FN real3 sub3(real3 a, real3 b) { return (real3){a.x - b.x, a.y - b.y, a.z - b.z}; }
FN real3 mul3(real3 a, real3 b) { return (real3){a.x * b.x, a.y * b.y, a.z * b.z}; }
FN real3 div3(real3 a, real3 b) { return (real3){a.x / b.x, a.y / b.y, a.z / b.z}; }
FN real3 max3(real3 a, real3 b) { return (real3){vmax(a.x, b.x), vmax(a.y, b.y), vmax(a.z, b.z)}; }
FN real3 repeated3(real a) { return (real3){a, a, a}; }
FN real dot3(real3 a, real3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

// These take plain floats as well as vectors.
#define real(value) ((value) - (vfloat){0})
#define real3(x, y, z) ((real3){real(x), real(y), real(z)})
#define splat3(value) repeated3(real(value))
#define scale3(a, factor) mul3(a, splat3(factor))
#define select(condition, yes, no) vselect(condition, real(yes), real(no))
#define mad(a, b, c) vfma(real(a), real(b), real(c))
#define min(a, b) vmin(real(a), real(b))
#define max(a, b) vmax(real(a), real(b))
#define saturate(value) vclamp(value, 0, 1)
#define abs vabs
#define sqrt vsqrt
#define exp2 vexp2

FN real inversesqrt(real value) { return 1.0f / sqrt(value); }
FN real3 normalize3(real3 a) { return scale3(a, inversesqrt(dot3(a, a))); }
FN real3 mix3(real3 a, real3 b, real t) { return add3(scale3(a, 1.0f - t), scale3(b, t)); }
FN real3 cross3(real3 a, real3 b)
{
    return (real3){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

#include "shaders/color.h"
#include "shaders/filters.h"
#include "shaders/light.h"
// clang-format on

#undef select
#undef min
#undef max
#undef abs
#undef sqrt
#undef exp2
