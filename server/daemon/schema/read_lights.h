// A world's lights and background from their keys; see docs/rendering.md. Safe on any thread.
#pragma once
#include "core/json/read.h"
#include "daemon/world/world.h"

// Each reads its key of `json` into a zeroed scene.
bool read_lights(const cJSON *json, struct scene *scene, struct error *err);
bool read_background(const cJSON *json, struct scene *scene, struct error *err);
