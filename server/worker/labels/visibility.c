#include "worker/labels/visibility.h"

// Neighbouring rays visit the same boxes, so they go by tiles.
enum { TILE = 16 };

static struct visibility_sample trace_pixel(const struct visibility_buffer *visibility, int column,
                                            int row)
{
    struct ray ray;
    struct hit hit;
    if (!visibility_probe(visibility, column, row, &ray) ||
        !tracer_cast(visibility->tracer, &ray, visibility->camera->near, visibility->camera->far,
                     &hit)) {
        return (struct visibility_sample){0};
    }
    return (struct visibility_sample){
        (uint32_t)(hit.item->instance - visibility->tracer->frame->instances.items) + 1,
        hit.triangle};
}

void visibility_trace(const struct visibility_buffer *visibility)
{
    const int width = visibility->camera->width, height = visibility->camera->height;
    for (int top = 0; top < height; top += TILE) {
        for (int left = 0; left < width; left += TILE) {
            for (int row = top; row < MIN(top + TILE, height); row++) {
                for (int column = left; column < MIN(left + TILE, width); column++) {
                    visibility->samples[(size_t)row * (size_t)width + (size_t)column] =
                        trace_pixel(visibility, column, row);
                }
            }
        }
    }
}

static void enter_triangle(const struct visibility_buffer *visibility,
                           struct visibility_sample sample, struct surface_point *surface)
{
    const struct camera *camera = visibility->camera;
    const struct vec3 *p = surface->corners;
    surface->sample = sample;
    surface->item = visibility_item(visibility, sample);
    item_corners(surface->item, sample.triangle, surface->corners);
    surface->normal = vec3_cross(vec3_sub(p[1], p[0]), vec3_sub(p[2], p[0]));
    surface->least = camera->near;
    surface->most = camera->far;
    // The driver may give a triangle a pixel centre that is just outside it.
    if (!lens_is_wide(camera)) {
        surface->least = MAX(MIN(MIN(p[0].z, MIN(p[1].z, p[2].z)), camera->far), camera->near);
        surface->most = MAX(MIN(MAX(p[0].z, MAX(p[1].z, p[2].z)), camera->far), camera->near);
    }
}

bool visibility_point(const struct visibility_buffer *visibility, int column, int row,
                      struct surface_point *surface)
{
    struct visibility_sample sample =
        visibility->samples[(size_t)row * (size_t)visibility->camera->width + (size_t)column];
    if (sample.instance == 0) {
        return false;
    }
    if (sample.instance != surface->sample.instance ||
        sample.triangle != surface->sample.triangle) {
        enter_triangle(visibility, sample, surface);
    }
    rays_at(&visibility->rays, column, row, &surface->ray);
    double range =
        fabs(vec3_dot(surface->normal, vec3_sub(surface->corners[0], surface->ray.origin)) /
             vec3_dot(surface->normal, surface->ray.direction));
    range = range < surface->most ? range
                                  : surface->most; // Also for the NaN of a triangle with no area.
    surface->range = MAX(range, surface->least);
    surface->point = ray_point(&surface->ray, surface->range);
    return true;
}

void surface_barycentrics(const struct surface_point *surface, double barycentrics[3])
{
    triangle_barycentrics(surface->corners, surface->normal, surface->point, barycentrics);
}
