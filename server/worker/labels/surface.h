// The points that a vector of pixels see, and their triangles, in the camera's frame and in double
// precision.
#pragma once
#include "worker/plan/draw_list.h"
#include "worker/raster/pixel_rays.h"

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

typedef struct {
    vhalf x, y, z;
} double3;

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

// The rays of one row.
struct surface_row {
    const struct rays *rays;
    int row;
    bool orthographic;
    double down, middle, per_column; // On a linear lens.
};

SIMD_INLINE struct surface_row surface_row_of(const struct rays *rays, int row)
{
    const struct camera *camera = rays->camera;
    double down = (row - camera->cy) / camera->fy;
    return (struct surface_row){
        rays,          row, camera_is_orthographic(camera), down, camera->cx + camera->skew * down,
        1 / camera->fx};
}

struct surface_points {
    double3 direction[2], point[2];
};

// Of the pixels from `x` on.
SIMD_INLINE void surface_points_at(const struct surface_row *row, int x, const vhalf ranges[2],
                                   struct surface_points *out)
{
    const vhalf zero = {0};
    if (row->rays->directions) {
        real3 given = pixel_directions(row->rays, vlanes() + x, visplat(row->row));
        EACH_HALF(h)
        {
            out->direction[h] = dwidened(given, h);
            out->point[h] = dscale(out->direction[h], ranges[h]);
        }
        return;
    }
    EACH_HALF(h)
    {
        vhalf across = (vwiden(vto_float(vlanes() + x), h) - row->middle) * row->per_column,
              down = row->down - zero;
        if (row->orthographic) {
            out->direction[h] = (double3){zero, zero, zero + 1};
            out->point[h] = (double3){across, down, ranges[h]};
        } else {
            out->direction[h] = (double3){across, down, zero + 1};
            out->point[h] = (double3){across * ranges[h], down * ranges[h], ranges[h]};
        }
    }
}

// A vector of triangles, in their mesh's frame.
struct surface_mesh {
    vint vertices[3];
    real3 corners[3];
};

SIMD_INLINE void surface_gather(const struct mesh *mesh, vint triangles, struct surface_mesh *out)
{
    vfloat indices[4];
    vgather4((const float *)mesh->shape.triangles, 3 * triangles, indices);
    for (int k = 0; k < 3; k++) {
        vfloat own[4];
        out->vertices[k] = (vint)indices[k];
        vgather4(mesh->shape.positions, 3 * out->vertices[k], own);
        out->corners[k] = (real3){own[0], own[1], own[2]};
    }
}

// Half of them, in the camera's.
struct surface_triangles {
    double3 corner, edges[2], normal; // The normal is by the winding, and of any length.
};

SIMD_INLINE struct surface_triangles surface_place(const struct draw_item *item,
                                                   const real3 corners[3], int half)
{
    double3 p[3];
    for (int k = 0; k < 3; k++) {
        p[k] = dwidened(corners[k], half);
        if (item->record->stretch != 0) {
            p[k].z += vwiden(vturn(vsplat(item->record->stretch), corners[k].z), half);
        }
    }
    double3 first = dturned(&item->to_camera, dsub(p[1], p[0])),
            second = dturned(&item->to_camera, dsub(p[2], p[0]));
    return (struct surface_triangles){
        dmoved(&item->to_camera, p[0]), {first, second}, dcross(first, second)};
}

// Their products with a point less `corner` are its barycentrics for the other two corners, which
// are 0 on a triangle with no area.
SIMD_INLINE void surface_gradients(const struct surface_triangles *triangles, double3 gradients[2])
{
    double3 inverse =
        dscale(triangles->normal, 1 / (ddot(triangles->normal, triangles->normal) + 1e-300));
    gradients[0] = dcross(triangles->edges[1], inverse);
    gradients[1] = dcross(inverse, triangles->edges[0]);
}

// Writes the first `count` pixels of an image that has several channels.
SIMD_INLINE void store_channels(float *out, const vfloat *values, int channels, int count)
{
#pragma GCC unroll 3
    for (int k = 0; k < channels; k++) {
        vint places = vlanes() + k * SIMD_LANES, pixels = places / channels, mixed = {0};
#pragma GCC unroll 3
        for (int c = 0; c < channels; c++) {
            vint own = (vint)values[c];
            mixed |= (places % channels == c) &
                     SIMD_PICK_AVX((vint)_mm512_permutexvar_epi32((__m512i)pixels, (__m512i)own),
                                   (vint)_mm256_permutevar8x32_epi32((__m256i)own, (__m256i)pixels),
                                   SIMD_MAP(vint, own[pixels[i]]));
        }
        if (channels * count > k * SIMD_LANES) {
            vstore_some(out + k * SIMD_LANES, mixed, channels * count - k * SIMD_LANES);
        }
    }
}
