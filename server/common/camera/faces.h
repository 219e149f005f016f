// The pinhole views from which the picture of a curved lens is resampled: one along its axis, or
// for a wide lens the sides of a cube. Each is cut to the rays that fall on it.
#pragma once
#include <stdint.h>

#include "common/camera/rays.h"

enum { LENS_FACES = 6 };

struct lens_face {
    struct camera camera; // Its width is 0 if no ray falls on it.
    uint8_t *rgba;        // For the caller to set.
};

void faces_plan(const struct rays *rays, int longest_side, struct lens_face faces[LENS_FACES]);
void faces_resample(const struct rays *rays, const struct lens_face faces[LENS_FACES],
                    uint8_t *rgb);

// For each pixel of a face, where its ray falls in the whole picture, measured from the corner.
void faces_map_to_whole(const struct camera *face, const struct camera *whole, float (*places)[2]);
