// The rays of a vector of pixels in one row.
#pragma once
#include "common/camera/rays.h"
#include "worker/frame/shading.h"

// For a curved lens. Pixels beyond the image repeat its last.
SIMD_INLINE real3 pixel_directions(const struct rays *rays, vint columns, vint rows)
{
    const struct camera *camera = rays->camera;
    vint pixels = viclamp(rows, 0, camera->height - 1) * camera->width +
                  viclamp(columns, 0, camera->width - 1);
    vfloat parts[4];
    vgather4(rays->directions[0], 3 * pixels, parts);
    return (real3){parts[0], parts[1], parts[2]};
}

SIMD_INLINE vint has_ray(real3 direction)
{
    return (direction.x != 0) | (direction.y != 0) | (direction.z != 0);
}

// How a curved lens's direction changes from one pixel to the next, across and down. The
// neighbours towards the middle are those that surely have rays.
SIMD_INLINE void pixel_steps(const struct rays *rays, vint columns, int row, real3 direction,
                             real3 steps[2])
{
    const struct camera *camera = rays->camera;
    vint across = (vto_float(columns) > (float)camera->cx) | 1;
    vint down = visplat(row > camera->cy ? -1 : 1);
    real3 others[] = {pixel_directions(rays, columns + across, visplat(row)),
                      pixel_directions(rays, columns, row + down)};
    for (int i = 0; i < 2; i++) {
        steps[i] = scale3(sub3(others[i], direction),
                          vto_float((i == 0 ? across : down) & has_ray(others[i])));
    }
}
