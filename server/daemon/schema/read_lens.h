// A camera's size, lens and intrinsics; see docs/cameras.md.
#pragma once
#include "common/camera/camera.h"
#include "core/json/read.h"

#define LENS_KEYS                                                                  \
    "width height lens K fov_x_deg fov_y_deg view_width distortion max_angle_deg " \
    "elevations_deg baseline"

bool read_lens(const cJSON *json, struct camera *camera, struct error *err);
