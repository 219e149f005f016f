// What each pixel of a camera sees: one triangle of one mesh. Every label follows from that.
#pragma once
#include "common/camera/rays.h"
#include "worker/frame/visibility_sample.h"
#include "worker/trace/tracer.h"

struct sight {
    const struct camera *camera;
    struct rays rays;
    struct tracer *tracer;
    struct sample *samples;
};

// NULL where nothing is seen.
static inline const struct item *sight_item(const struct sight *sight, struct sample sample)
{
    return sample.placement == 0
               ? NULL
               : tracer_item(sight->tracer,
                             &sight->tracer->stage->placements.items[sample.placement - 1]);
}

// Fills the samples by casting each pixel's ray.
void sight_trace(const struct sight *sight);

// The ray by which a pixel is searched: a hair off its centre, so that a centre that is exactly on
// an edge goes to one side.
static inline bool sight_probe(const struct sight *sight, int column, int row, struct ray *ray)
{
    if (sight->rays.directions) {
        return rays_at(&sight->rays, column, row, ray);
    }
    *ray = lens_linear_ray(sight->camera, column + 2e-7, row + 1e-7);
    return true;
}

// Where a pixel's ray meets its triangle. Zero it before the first pixel of a picture.
struct spot {
    struct sample sample;
    const struct item *item;
    struct vec3 corners[3], normal; // The normal is by the winding, and of any length.
    double least, most;             // The range of a point on the triangle.

    struct ray ray;
    double range;
    struct vec3 point;
};

// False where nothing is seen. It is quick for a triangle that the spot was on last.
bool sight_spot(const struct sight *sight, int column, int row, struct spot *spot);

// The point as a mixture of the corners.
void spot_shares(const struct spot *spot, double shares[3]);

static inline struct vec3 mixture(const struct vec3 corners[3], const double shares[3])
{
    return vec3_add(vec3_scale(corners[0], shares[0]),
                    vec3_add(vec3_scale(corners[1], shares[1]), vec3_scale(corners[2], shares[2])));
}
