#include "worker/labels/visibility.h"

// Neighbouring rays visit the same boxes, so they go by tiles.
enum { TILE = 16 };

static void trace_pixel(const struct visibility_buffer *visibility, int column, int row,
                        uint32_t sample[2])
{
    struct tracer *tracer = visibility->tracer;
    struct ray ray;
    struct hit hit;
    bool met = visibility_probe(visibility, column, row, &ray) &&
               tracer_cast(tracer, &ray, visibility->camera->near, visibility->camera->far, &hit);
    sample[0] = met ? (uint32_t)(hit.item - tracer->list.items.items) + 1 : 0;
    sample[1] = met ? hit.triangle : 0;
}

void visibility_trace(const struct visibility_buffer *visibility,
                      const struct visibility_sink *sink)
{
    const int width = visibility->camera->width, height = visibility->camera->height;
    uint32_t(*samples)[2] = memory_resize(NULL, TILE * (size_t)width, sizeof *samples);
    ARRAY(struct draw_item *) items = {0};
    ARRAY_EACH (visibility->tracer->list.items, item) {
        ARRAY_PUSH(items, item);
    }
    for (int top = 0; top < height; top += TILE) {
        struct visibility_band band = {.samples = samples[0],
                                       .channels = 2,
                                       .first_row = top,
                                       .rows = MIN(TILE, height - top),
                                       .items = items.items};
        for (int left = 0; left < width; left += TILE) {
            for (int row = 0; row < band.rows; row++) {
                for (int column = left; column < MIN(left + TILE, width); column++) {
                    trace_pixel(visibility, column, top + row, samples[row * width + column]);
                }
            }
        }
        sink->take(sink, &band);
    }
    free(items.items);
    free(samples);
}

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
