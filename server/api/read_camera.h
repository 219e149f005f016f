// A camera from its keys; see docs/scenes.md.
#pragma once
#include "world/world.h"
#include "json/read.h"

bool read_camera(const cJSON *json, struct camera *camera, struct error *err);

// The same, or the name of one of the world's cameras.
bool read_camera_or_name(const cJSON *json, const struct world *world, struct camera *camera,
                         struct error *err);
