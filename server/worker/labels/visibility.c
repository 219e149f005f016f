#include "worker/labels/visibility.h"

static void enter_triangle(const struct visibility_buffer *visibility,
                           struct visibility_sample sample, struct surface_point *surface)
{
    const struct vec3 *p = surface->corners;
    surface->sample = sample;
    surface->item = visibility_item(visibility, sample);
    item_corners(surface->item, sample.triangle, surface->corners);
    surface->normal = vec3_cross(vec3_sub(p[1], p[0]), vec3_sub(p[2], p[0]));
}

bool visibility_point(const struct visibility_buffer *visibility, int column, int row,
                      struct surface_point *surface)
{
    size_t pixel = (size_t)row * (size_t)visibility->camera->width + (size_t)column;
    struct visibility_sample sample = visibility->samples[pixel];
    if (sample.instance == 0) {
        return false;
    }
    if (sample.instance != surface->sample.instance ||
        sample.triangle != surface->sample.triangle) {
        enter_triangle(visibility, sample, surface);
    }
    rays_at(&visibility->rays, column, row, &surface->ray);
    surface->range = visibility->ranges[pixel];
    surface->point = ray_point(&surface->ray, surface->range);
    return true;
}

void surface_barycentrics(const struct surface_point *surface, double barycentrics[3])
{
    triangle_barycentrics(surface->corners, surface->normal, surface->point, barycentrics);
}
