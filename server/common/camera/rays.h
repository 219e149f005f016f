// The ray of every pixel of a camera. Those that take solving are kept for its next pictures.
#pragma once
#include <stddef.h>

#include "common/camera/lens.h"

struct rays {
    const struct camera *camera;
    const float (*directions)[3]; // NULL on a linear lens. Zero for a pixel that has no ray.
    const struct ray_block *blocks;
    double widest; // With those: the greatest angle from the axis.
};

enum { RAY_TABLES = 8 };

// Zero is empty.
struct ray_cache {
    struct ray_table *tables[RAY_TABLES]; // The latest first.
};

// The result lasts until the next call.
bool rays_get(struct ray_cache *cache, const struct camera *camera, struct rays *rays,
              struct error *err);
size_t ray_cache_bytes(const struct ray_cache *cache);
void ray_cache_release(struct ray_cache *cache);

// The rays of a crop of a curved lens's image, which may be scaled too. They are interpolated where
// its pixels are not the lens's own. The caller frees the result once it is done with `rays`.
struct ray_table *rays_crop(const struct rays *whole, const struct camera *crop, struct rays *rays);

// The share of a curved lens's pixels whose rays may be on the inner side of all these planes
// through the eye, and their rectangle: left, top, right and bottom.
double rays_within(const struct rays *rays, const struct vec3 *normals, int count, double area[4]);

static inline bool rays_at(const struct rays *rays, int column, int row, struct ray *ray)
{
    if (!rays->directions) {
        *ray = lens_linear_ray(rays->camera, column, row);
        return true;
    }
    const float *direction =
        rays->directions[(size_t)row * (size_t)rays->camera->width + (size_t)column];
    *ray = (struct ray){{0, 0, 0}, vec3_from_floats(direction)};
    return direction[2] != 0 || direction[0] != 0 || direction[1] != 0;
}
