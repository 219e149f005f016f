// Where a flat polygon falls in a camera's image.
#pragma once
#include "common/camera/rays.h"

struct screen_area {
    double coverage;                 // Its share of the image; 0 if it is out of view.
    double left, top, right, bottom; // In pixels, on a linear lens.
};

// `frame` takes the polygon's (x, y) to the world. Only what is in `beyond` counts, unless that is
// NULL; it is in the camera's frame. On a curved lens the coverage is an estimate that errs towards
// being in view.
struct screen_area screen_area_of(const struct camera *camera, const struct affine *frame,
                                  const double (*polygon)[2], int count,
                                  const struct half_space *beyond);

// The same for the whole square through a curved lens, with a rectangle that holds all its pixels.
struct screen_area screen_area_by_rays(const struct rays *rays, const struct affine *frame,
                                       const struct half_space *beyond);

extern const double screen_area_square[4][2]; // From -1 to 1.

// The cosine between the frame's z and the way from its origin to the camera.
double screen_area_facing(const struct camera *camera, const struct affine *frame);

// What lies behind the frame's plane, in the camera's frame.
struct half_space screen_area_behind(const struct camera *camera, const struct affine *frame);
