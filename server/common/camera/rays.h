// The ray of every pixel of a camera. Those that take solving are kept for its next pictures.
#pragma once
#include <stddef.h>

#include "common/camera/lens.h"

struct rays {
    const struct camera *camera;
    const float (*directions)[3]; // NULL on a linear lens. Zero for a pixel that has no ray.
    double widest;                // With those: the greatest angle from the axis.
};

enum { RAY_TABLES = 8 };

// Zero is empty.
struct ray_cache {
    struct ray_table *tables[RAY_TABLES]; // The latest first.
};

// The result lasts until the next call.
bool rays_get(struct ray_cache *cache, const struct camera *camera, struct rays *rays,
              struct error *err);
void ray_cache_release(struct ray_cache *cache);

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
