// A camera's size, lens and intrinsics.
#pragma once
#include "common/camera/camera.h"
#include "daemon/schema/types.h"

// With a camera's pose, which the caller reads.
extern const struct keys optics_keys;

// The camera has its defaults.
bool read_lens(const cJSON *json, struct mounted_camera *mounted, struct error *err);
