// The points that a vector of pixels see, and their triangles, in the camera's frame and in double
// precision.
#pragma once
#include "worker/plan/draw_list.h"
#include "worker/raster/pixel_rays.h"
#include "worker/trace/doubles.h"

// What a camera's rays are made from.
struct surface_lens {
    const struct rays *rays;
    bool orthographic;
    double cx, cy, skew, per_column, per_row; // On a linear lens.
};

SIMD_INLINE struct surface_lens surface_lens_of(const struct rays *rays)
{
    const struct camera *camera = rays->camera;
    return (struct surface_lens){.rays = rays,
                                 .orthographic = camera_is_orthographic(camera),
                                 .cx = camera->cx,
                                 .cy = camera->cy,
                                 .skew = camera->skew,
                                 .per_column = 1 / camera->fx,
                                 .per_row = 1 / camera->fy};
}

struct surface_points {
    double3 direction[2], point[2];
};

SIMD_INLINE void surface_points_at(const struct surface_lens *lens, vint columns, vint rows,
                                   const vhalf ranges[2], struct surface_points *out)
{
    const vhalf zero = {0};
    if (lens->rays->directions) {
        real3 given = pixel_directions(lens->rays, columns, rows);
        EACH_HALF(h)
        {
            out->direction[h] = dwidened(given, h);
            out->point[h] = dscale(out->direction[h], ranges[h]);
        }
        return;
    }
    EACH_HALF(h)
    {
        vhalf down = (vwiden(vto_float(rows), h) - lens->cy) * lens->per_row;
        vhalf across =
            (vwiden(vto_float(columns), h) - lens->cx - lens->skew * down) * lens->per_column;
        if (lens->orthographic) {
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
