// Every test errs towards keeping a triangle, by a margin that bounds the driver's own rounding.
#include "worker/gl/cull/cull_kernel.h"

#include "core/base/simd.h"

typedef float quad __attribute__((vector_size(16), aligned(4)));

// In place of 1 / z, for a vertex that may be clipped by the near plane and one that surely is.
#define DOUBTFUL (-1.0f)
#define BEHIND (-2.0f)

struct corners {
    vfloat x, y, inverse;
};

static inline struct corners gather(const float *projected, const uint32_t *indices)
{
    const float *places[SIMD_LANES];
    for (size_t i = 0; i < SIMD_LANES; i++) {
        places[i] = projected + 4 * (size_t)indices[3 * i];
    }
    vfloat values[4];
    vtranspose(places, values);
    return (struct corners){values[0], values[1], values[2]};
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
    vfloat first, last, extent;
    vint whole; // The extent is inside the picture, so nothing will clip it.
};

static inline struct span span_of(vfloat a, vfloat b, vfloat c, vfloat margin, int size)
{
    vfloat low = vmin(vmin(a, b), c) - margin, high = vmax(vmax(a, b), c) + margin;
    vfloat end = vsplat((float)size);
    return (struct span){.first = vceil(vmin(vmax(low, vsplat(0)), end)),
                         .last = vfloor(vmin(vmax(high, vsplat(-1)), end - 1)),
                         .extent = high - low,
                         .whole = (low > -0.2f) & (high < end - 0.8f)};
}

struct coverage {
    vint possible, certain;
};

// The corners are relative to the span's first pixel, and `side` makes the area positive. Moving
// them by `margin` can only change pixels within a square of that reach around an edge, so each
// edge function is scaled to measure just that.
static inline __attribute__((always_inline)) struct coverage
cover(const vfloat x[3], const vfloat y[3], vfloat side, vfloat margin, vfloat columns, vfloat rows,
      const struct cull_samples *samples)
{
    vfloat across[3], down[3], row_start[3];
    for (int i = 0; i < 3; i++) {
        int next = (i + 1) % 3;
        vfloat dx = x[next] - x[i], dy = y[i] - y[next];
        vfloat scale = side / (vmax(dx, -dx) + vmax(dy, -dy) + 1e-20f);
        across[i] = dy * scale;
        down[i] = dx * scale;
        row_start[i] = -(across[i] * x[i] + down[i] * y[i]);
    }
    int width = 1;
    while (vbits(columns >= (float)width)) {
        width++;
    }
    struct coverage coverage = {{0}, {0}};
    for (int row = 0; vbits(rows >= (float)row); row++) {
        vfloat a = row_start[0], b = row_start[1], c = row_start[2];
        for (int column = 0; column < width; column++) {
            vfloat inside = samples ? vsplat(-1) : vmin(vmin(a, b), c);
            for (int i = 0; samples && i < CULL_SAMPLES; i++) {
                float dx = samples->offsets[i][0], dy = samples->offsets[i][1];
                inside = vmax(inside, vmin(vmin(a + across[0] * dx + down[0] * dy,
                                                b + across[1] * dx + down[1] * dy),
                                           c + across[2] * dx + down[2] * dy));
            }
            vint bit = (rows >= (float)row) & (columns >= (float)column) &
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
    vint corner;
    struct coverage coverage;
    vfloat nearest, furthest;
};

static inline __attribute__((always_inline)) struct survivors
judge(const struct cull_mesh *mesh, const float *projected, const uint32_t *indices,
      const struct cull_samples *samples)
{
    struct corners a = gather(projected, indices), b = gather(projected, indices + 1);
    struct corners c = gather(projected, indices + 2);
    vfloat nearest = vmax(vmax(a.inverse, b.inverse), c.inverse);
    vfloat furthest = vmin(vmin(a.inverse, b.inverse), c.inverse);
    vfloat margin = mesh->snap + mesh->rounding * nearest;
    vfloat reach = samples ? margin + 0.5f : margin;
    struct span across = span_of(a.x, b.x, c.x, reach, mesh->width);
    struct span down = span_of(a.y, b.y, c.y, reach, mesh->height);

    // Moving each corner by `margin` changes the area by at most this.
    vfloat tolerance = 2 * margin * (across.extent + down.extent);
    vfloat area = (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
    vint ahead = furthest > 0, unclipped = ahead & across.whole & down.whole;
    vint kept = (across.first <= across.last) & (down.first <= down.last) &
                ~(unclipped & (area * mesh->hidden_side > tolerance));
    kept = (kept & ahead) | (~ahead & (nearest > BEHIND));

    vfloat columns = across.last - across.first, rows = down.last - down.first;
    vint small = kept & unclipped & (vmax(columns, rows) < (float)CULL_SPAN);
    struct survivors found = {.kept = vbits(kept)};
    if (!vbits(small)) {
        return found;
    }
    vfloat side = vselect(area < 0, vsplat(-1), vsplat(1));
    area *= side;
    found.coverage = cover((vfloat[]){a.x - across.first, b.x - across.first, c.x - across.first},
                           (vfloat[]){a.y - down.first, b.y - down.first, c.y - down.first}, side,
                           margin + 1e-5f, vselect(small, columns, vsplat(-1)),
                           vselect(small, rows, vsplat(-1)), samples);
    found.kept &= vbits(~small | (found.coverage.possible != 0));
    found.corner = __builtin_convertvector(down.first, vint) * mesh->width +
                   __builtin_convertvector(across.first, vint);
    // Depth is extrapolated to a pixel centre just outside, and the more so the thinner the
    // triangle.
    vfloat slack = 6 * tolerance * (nearest - furthest) / area +
                   nearest * (1e-5f + mesh->depth_error * nearest);
    found.nearest = vselect(area > tolerance, nearest + slack, vsplat(INFINITY));
    found.furthest = furthest - slack;
    return found;
}

size_t FOR_THIS_CPU(cull_kernel)(const struct cull_mesh *given, float *projected,
                                 struct survivor *survivors)
{
    const struct cull_mesh mesh = *given; // A copy, which no store can alias.
    project(&mesh, (quad *)projected);
    struct survivor *next = survivors;
    for (size_t first = 0; first < mesh.triangle_count; first += SIMD_LANES) {
        const uint32_t *indices = mesh.triangles + 3 * first;
        uint32_t padded[3 * SIMD_LANES];
        unsigned present = ~0u;
        if (mesh.triangle_count - first < SIMD_LANES) {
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
            *next++ = (struct survivor){
                .triangle = (uint32_t)first + (uint32_t)lane,
                .corner = corner,
                .covers = mesh.horizon ? (uint32_t)found.coverage.possible[lane] : 0,
                .nearest = found.nearest[lane]};
            for (float furthest = found.furthest[lane]; certain; certain &= certain - 1) {
                float *horizon = &mesh.horizon[cull_pixel(corner, certain, mesh.width)];
                *horizon = furthest > *horizon ? furthest : *horizon;
            }
        }
    }
    return (size_t)(next - survivors);
}
