#include "worker/labels/visibility.h"

// Neighbouring rays visit the same boxes, so they go by tiles.
enum { TILE = 16 };

static struct sample trace_pixel(const struct sight *sight, int column, int row)
{
    struct ray ray;
    struct hit hit;
    if (!sight_probe(sight, column, row, &ray) ||
        !tracer_cast(sight->tracer, &ray, sight->camera->near, sight->camera->far, &hit)) {
        return (struct sample){0};
    }
    return (struct sample){
        (uint32_t)(hit.item->placement - sight->tracer->stage->placements.items) + 1, hit.triangle};
}

void sight_trace(const struct sight *sight)
{
    const int width = sight->camera->width, height = sight->camera->height;
    for (int top = 0; top < height; top += TILE) {
        for (int left = 0; left < width; left += TILE) {
            for (int row = top; row < MIN(top + TILE, height); row++) {
                for (int column = left; column < MIN(left + TILE, width); column++) {
                    sight->samples[(size_t)row * (size_t)width + (size_t)column] =
                        trace_pixel(sight, column, row);
                }
            }
        }
    }
}

static void move_spot(const struct sight *sight, struct sample sample, struct spot *spot)
{
    const struct camera *camera = sight->camera;
    const struct vec3 *p = spot->corners;
    spot->sample = sample;
    spot->item = sight_item(sight, sample);
    item_corners(spot->item, sample.triangle, spot->corners);
    spot->normal = vec3_cross(vec3_sub(p[1], p[0]), vec3_sub(p[2], p[0]));
    spot->least = camera->near;
    spot->most = camera->far;
    // The driver may give a triangle a pixel centre that is just outside it.
    if (!lens_is_wide(camera)) {
        spot->least = MAX(MIN(MIN(p[0].z, MIN(p[1].z, p[2].z)), camera->far), camera->near);
        spot->most = MAX(MIN(MAX(p[0].z, MAX(p[1].z, p[2].z)), camera->far), camera->near);
    }
}

bool sight_spot(const struct sight *sight, int column, int row, struct spot *spot)
{
    struct sample sample =
        sight->samples[(size_t)row * (size_t)sight->camera->width + (size_t)column];
    if (sample.placement == 0) {
        return false;
    }
    if (sample.placement != spot->sample.placement || sample.triangle != spot->sample.triangle) {
        move_spot(sight, sample, spot);
    }
    rays_at(&sight->rays, column, row, &spot->ray);
    double range = fabs(vec3_dot(spot->normal, vec3_sub(spot->corners[0], spot->ray.origin)) /
                        vec3_dot(spot->normal, spot->ray.direction));
    range = range < spot->most ? range : spot->most; // Also for the NaN of a triangle with no area.
    spot->range = MAX(range, spot->least);
    spot->point = ray_point(&spot->ray, spot->range);
    return true;
}

void spot_shares(const struct spot *spot, double shares[3])
{
    triangle_barycentrics(spot->corners, spot->normal, spot->point, shares);
}
