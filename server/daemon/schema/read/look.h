// The keys of an object that leave its geometry and place alone. Safe on any thread.
#pragma once
#include "daemon/schema/types.h"
#include "daemon/world/object.h"

extern const struct keys look_keys, keypoint_keys;

// The rules of those two. The caller finishes the spec.
bool read_animation(const cJSON *json, struct object_spec *spec, struct error *err);
bool read_keypoints(const cJSON *json, struct object_spec *spec, struct error *err);
