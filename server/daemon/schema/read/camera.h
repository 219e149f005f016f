// A camera from its keys; see docs/cameras.md.
#pragma once
#include "daemon/schema/types.h"
#include "daemon/world/revisions/state.h"

extern const struct keys camera_keys;

bool read_camera(const cJSON *json, struct mounted_camera *mounted, struct error *err);

// The same, or the name of one of the state's cameras.
bool read_camera_or_name(const cJSON *json, const struct state *state,
                         struct mounted_camera *mounted, struct error *err);
