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

// The same, for the pixels from `left` on.
SIMD_INLINE real3 span_directions(const struct rays *rays, int left, int row)
{
    const struct camera *camera = rays->camera;
    if (left < 0 || left + SIMD_LANES > camera->width || row < 0 || row >= camera->height) {
        return pixel_directions(rays, vlanes() + left, visplat(row));
    }
    vfloat parts[3];
    vload_triples(rays->directions[(size_t)row * (size_t)camera->width + (size_t)left], parts);
    return (real3){parts[0], parts[1], parts[2]};
}

SIMD_INLINE vint has_ray(real3 direction)
{
    return (direction.x != 0) | (direction.y != 0) | (direction.z != 0);
}

// How a curved lens's direction changes from one pixel to the next, across and down. The
// neighbours towards the middle are those that surely have rays.
SIMD_INLINE void pixel_steps(const struct rays *rays, int left, int row, real3 direction,
                             real3 steps[2])
{
    const struct camera *camera = rays->camera;
    const vint across = (vto_float(vlanes() + left) > (float)camera->cx) | 1;
    const int down = row > camera->cy ? -1 : 1;
    real3 others[] = {across[0] == across[SIMD_LANES - 1]
                          ? span_directions(rays, left + across[0], row)
                          : pixel_directions(rays, vlanes() + left + across, visplat(row)),
                      span_directions(rays, left, row + down)};
    for (int i = 0; i < 2; i++) {
        steps[i] = scale3(sub3(others[i], direction),
                          vto_float((i == 0 ? across : visplat(down)) & has_ray(others[i])));
    }
}
