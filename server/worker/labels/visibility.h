// What each pixel of a camera sees: one triangle of one mesh. Every label follows from that.
#pragma once
#include "worker/labels/resolve.h"
#include "worker/trace/tracer.h"

struct visibility_buffer {
    const struct camera *camera;
    struct rays rays;
    struct tracer *tracer;
    struct visibility_sample *samples;
    double *ranges; // As in struct label_images.
};

// NULL where nothing is seen.
static inline const struct draw_item *visibility_item(const struct visibility_buffer *visibility,
                                                      struct visibility_sample sample)
{
    return sample.instance == 0
               ? NULL
               : tracer_item(visibility->tracer,
                             &visibility->tracer->frame->instances.items[sample.instance - 1]);
}

// The ray by which a pixel is searched: a hair off its centre, so that a centre that is exactly on
// an edge goes to one side.
static inline bool visibility_probe(const struct visibility_buffer *visibility, int column, int row,
                                    struct ray *ray)
{
    if (visibility->rays.directions) {
        return rays_at(&visibility->rays, column, row, ray);
    }
    *ray = lens_linear_ray(visibility->camera, column + 2e-7, row + 1e-7);
    return true;
}

// Where a pixel's ray meets its triangle. Zero it before the first pixel of a picture.
struct surface_point {
    struct visibility_sample sample;
    const struct draw_item *item;
    struct vec3 corners[3], normal; // The normal is by the winding, and of any length.

    struct ray ray;
    double range;
    struct vec3 point;
};

// False where nothing is seen. It is quick for a triangle that the point was on last.
bool visibility_point(const struct visibility_buffer *visibility, int column, int row,
                      struct surface_point *surface);

// The point as a mixture of the corners.
void surface_barycentrics(const struct surface_point *surface, double barycentrics[3]);

static inline struct vec3 mixture(const struct vec3 corners[3], const double barycentrics[3])
{
    return vec3_add(
        vec3_scale(corners[0], barycentrics[0]),
        vec3_add(vec3_scale(corners[1], barycentrics[1]), vec3_scale(corners[2], barycentrics[2])));
}
