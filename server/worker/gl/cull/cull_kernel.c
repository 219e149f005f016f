// Every test errs towards keeping a triangle, by a margin that bounds the driver's own rounding.
#include "worker/gl/cull/cull_kernel.h"

#include <math.h>
#include <string.h>

#ifdef __AVX2__
#include <immintrin.h>
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif

typedef float quad __attribute__((vector_size(16), aligned(4)));
typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));

// In place of 1 / z, for a vertex that may be clipped by the near plane and one that surely is.
#define DOUBTFUL (-1.0f)
#define BEHIND (-2.0f)

struct corners {
    floats x, y, inverse;
};

static inline floats choose(ints mask, floats yes, floats no)
{
    return (floats)(((ints)yes & mask) | ((ints)no & ~mask));
}

#ifdef __AVX2__
#define lower _mm256_min_ps
#define higher _mm256_max_ps
#define round_down _mm256_floor_ps

static inline unsigned lane_bits(ints mask)
{
    return (unsigned)_mm256_movemask_ps((floats)mask);
}

// Loads and a transpose: the gather instructions are slow on many processors.
static inline struct corners gather(const float *projected, const uint32_t *indices)
{
    floats rows[4];
    for (size_t i = 0; i < 4; i++) {
        rows[i] = _mm256_loadu2_m128(projected + 4 * (size_t)indices[3 * (i + 4)],
                                     projected + 4 * (size_t)indices[3 * i]);
    }
    floats xy01 = _mm256_unpacklo_ps(rows[0], rows[1]), xy23 = _mm256_unpacklo_ps(rows[2], rows[3]);
    floats zw01 = _mm256_unpackhi_ps(rows[0], rows[1]), zw23 = _mm256_unpackhi_ps(rows[2], rows[3]);
    return (struct corners){_mm256_shuffle_ps(xy01, xy23, 0x44),
                            _mm256_shuffle_ps(xy01, xy23, 0xee),
                            _mm256_shuffle_ps(zw01, zw23, 0x44)};
}
#else
static inline floats lower(floats a, floats b)
{
    return choose(a < b, a, b);
}

static inline floats higher(floats a, floats b)
{
    return choose(a > b, a, b);
}

static inline floats round_down(floats value)
{
    ints whole = __builtin_convertvector(value, ints);
    return __builtin_convertvector(whole + (__builtin_convertvector(whole, floats) > value),
                                   floats);
}

static inline unsigned lane_bits(ints mask)
{
    ints bits = mask & (ints){1, 2, 4, 8};
    return (unsigned)(bits[0] | bits[1] | bits[2] | bits[3]);
}

static inline struct corners gather(const float *projected, const uint32_t *indices)
{
    const float *a = projected + 4 * (size_t)indices[0], *b = projected + 4 * (size_t)indices[3];
    const float *c = projected + 4 * (size_t)indices[6], *d = projected + 4 * (size_t)indices[9];
    return (struct corners){
        {a[0], b[0], c[0], d[0]}, {a[1], b[1], c[1], d[1]}, {a[2], b[2], c[2], d[2]}};
}
#endif

static inline floats splat(float value)
{
    return (floats){0} + value;
}

static void project(const struct cull_mesh *mesh, quad *projected)
{
    quad columns[4];
    memcpy(columns, mesh->columns, sizeof columns);
    const float x = mesh->origin[0], y = mesh->origin[1], z = mesh->origin[2];
    const float stretch = mesh->stretch, ahead = mesh->ahead, behind = mesh->behind;
    const float *position = mesh->positions;
    for (size_t i = 0, count = mesh->vertex_count; i < count; i++, position += 3) {
        float height = position[2] + copysignf(1, position[2]) * stretch - z;
        quad point = columns[0] * (position[0] - x) + columns[1] * (position[1] - y) +
                     (columns[2] * height + columns[3]);
        projected[i] = point[3] > ahead ? point / point[3]
                                        : (quad){0, 0, point[3] < behind ? BEHIND : DOUBTFUL, 0};
    }
}

// The pixel centres from `first` to `last` that lie within `margin` of the triangle's extent.
struct span {
    floats first, last, extent;
    ints whole; // The extent is inside the picture, so nothing will clip it.
};

static inline struct span span_of(floats a, floats b, floats c, floats margin, int size)
{
    floats low = lower(lower(a, b), c) - margin, high = higher(higher(a, b), c) + margin;
    floats end = splat((float)size);
    return (struct span){-round_down(-lower(higher(low, splat(0)), end)),
                         round_down(lower(higher(high, splat(-1)), end - 1)), high - low,
                         (low > -0.2f) & (high < end - 0.8f)};
}

struct coverage {
    ints possible, certain;
};

// The corners are relative to the span's first pixel, and `side` makes the area positive. Moving
// them by `margin` can only change pixels within a square of that reach around an edge, so each
// edge function is scaled to measure just that.
static inline __attribute__((always_inline)) struct coverage
cover(const floats x[3], const floats y[3], floats side, floats margin, floats columns, floats rows,
      const struct cull_samples *samples)
{
    floats across[3], down[3], row_start[3];
    for (int i = 0; i < 3; i++) {
        int next = (i + 1) % 3;
        floats dx = x[next] - x[i], dy = y[i] - y[next];
        floats scale = side / (higher(dx, -dx) + higher(dy, -dy) + 1e-20f);
        across[i] = dy * scale;
        down[i] = dx * scale;
        row_start[i] = -(across[i] * x[i] + down[i] * y[i]);
    }
    int width = 1;
    while (lane_bits(columns >= (float)width)) {
        width++;
    }
    struct coverage coverage = {{0}, {0}};
    for (int row = 0; lane_bits(rows >= (float)row); row++) {
        floats a = row_start[0], b = row_start[1], c = row_start[2];
        for (int column = 0; column < width; column++) {
            floats inside = samples ? splat(-1) : (floats)lower(lower(a, b), c);
            for (int i = 0; samples && i < CULL_SAMPLES; i++) {
                float dx = samples->offsets[i][0], dy = samples->offsets[i][1];
                inside = higher(inside, lower(lower(a + across[0] * dx + down[0] * dy,
                                                    b + across[1] * dx + down[1] * dy),
                                              c + across[2] * dx + down[2] * dy));
            }
            ints bit = (rows >= (float)row) & (columns >= (float)column) &
                       (1 << (row * CULL_SPAN + column));
            coverage.possible |= (inside >= -margin) & bit;
            coverage.certain |= (inside > margin) & bit;
            a += across[0], b += across[1], c += across[2];
        }
        row_start[0] += down[0], row_start[1] += down[1], row_start[2] += down[2];
    }
    return coverage;
}

struct survivors {
    unsigned kept; // A bit for each lane.
    ints corner;
    struct coverage coverage;
    floats nearest, furthest;
};

static inline __attribute__((always_inline)) struct survivors
judge(const struct cull_mesh *mesh, const float *projected, const uint32_t *indices,
      const struct cull_samples *samples)
{
    struct corners a = gather(projected, indices), b = gather(projected, indices + 1);
    struct corners c = gather(projected, indices + 2);
    floats nearest = higher(higher(a.inverse, b.inverse), c.inverse);
    floats furthest = lower(lower(a.inverse, b.inverse), c.inverse);
    floats margin = mesh->snap + mesh->rounding * nearest;
    floats reach = samples ? margin + 0.5f : margin;
    struct span across = span_of(a.x, b.x, c.x, reach, mesh->width);
    struct span down = span_of(a.y, b.y, c.y, reach, mesh->height);

    // Moving each corner by `margin` changes the area by at most this.
    floats tolerance = 2 * margin * (across.extent + down.extent);
    floats area = (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
    ints ahead = furthest > 0, unclipped = ahead & across.whole & down.whole;
    ints kept = (across.first <= across.last) & (down.first <= down.last) &
                ~(unclipped & (area * mesh->hidden_side > tolerance));
    kept = (kept & ahead) | (~ahead & (nearest > BEHIND));

    floats columns = across.last - across.first, rows = down.last - down.first;
    ints small = kept & unclipped & (higher(columns, rows) < (float)CULL_SPAN);
    struct survivors found = {.kept = lane_bits(kept)};
    if (!lane_bits(small)) {
        return found;
    }
    floats side = choose(area < 0, splat(-1), splat(1));
    area *= side;
    found.coverage = cover((floats[]){a.x - across.first, b.x - across.first, c.x - across.first},
                           (floats[]){a.y - down.first, b.y - down.first, c.y - down.first}, side,
                           margin + 1e-5f, choose(small, columns, splat(-1)),
                           choose(small, rows, splat(-1)), samples);
    found.kept &= lane_bits(~small | (found.coverage.possible != 0));
    found.corner = __builtin_convertvector(down.first, ints) * mesh->width +
                   __builtin_convertvector(across.first, ints);
    // Depth is extrapolated to a pixel centre just outside, and the more so the thinner the
    // triangle.
    floats slack = 6 * tolerance * (nearest - furthest) / area +
                   nearest * (1e-5f + mesh->depth_error * nearest);
    found.nearest = choose(area > tolerance, nearest + slack, splat(INFINITY));
    found.furthest = furthest - slack;
    return found;
}

size_t FOR_THIS_CPU(cull_kernel)(const struct cull_mesh *given, float *projected,
                                 struct survivor *survivors)
{
    const struct cull_mesh mesh = *given; // A copy, which no store can alias.
    project(&mesh, (quad *)projected);
    struct survivor *next = survivors;
    for (size_t first = 0; first < mesh.triangle_count; first += LANES) {
        const uint32_t *indices = mesh.triangles + 3 * first;
        uint32_t padded[3 * LANES];
        unsigned present = ~0u;
        if (mesh.triangle_count - first < LANES) {
            memset(padded, 0, sizeof padded);
            indices = memcpy(padded, indices, 3 * (mesh.triangle_count - first) * sizeof *indices);
            present = (1u << (mesh.triangle_count - first)) - 1;
        }
        // Two copies, so that the usual one carries nothing of the other.
        struct survivors found = mesh.samples ? judge(&mesh, projected, indices, mesh.samples)
                                              : judge(&mesh, projected, indices, NULL);
        for (unsigned lanes = found.kept & present; lanes; lanes &= lanes - 1) {
            int lane = __builtin_ctz(lanes);
            uint32_t corner = (uint32_t)found.corner[lane];
            uint32_t certain = mesh.horizon ? (uint32_t)found.coverage.certain[lane] : 0;
            *next++ = (struct survivor){(uint32_t)first + (uint32_t)lane, corner,
                                        mesh.horizon ? (uint32_t)found.coverage.possible[lane] : 0,
                                        found.nearest[lane]};
            for (float furthest = found.furthest[lane]; certain; certain &= certain - 1) {
                float *horizon = &mesh.horizon[cull_pixel(corner, certain, mesh.width)];
                *horizon = furthest > *horizon ? furthest : *horizon;
            }
        }
    }
    return (size_t)(next - survivors);
}
