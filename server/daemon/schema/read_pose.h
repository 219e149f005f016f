// The keys that place an object or a camera.
#pragma once
#include "core/json/read.h"
#include "daemon/world/object.h"

#define ROTATION_KEYS "quat_xyzw quat_wxyz rpy_deg"
#define POSE_KEYS "position pose " ROTATION_KEYS

// What is not given is the identity's. Adds FIELD_POSITION and FIELD_ROTATION to `given`.
bool read_pose(const cJSON *json, struct affine *pose, unsigned *given, struct error *err);

// Checks that a matrix, given row by row, is a pose.
bool read_rigid(const double m[16], struct affine *pose, struct error *err);

// A point or a direction. `out` stays as it is if the key is absent.
bool read_vector(const cJSON *json, const char *key, struct vec3 *out, struct error *err);

// Turns -0 into 0, as our JSON does, so that a pose is the same bits after it has been saved.
void read_plain_zeros(struct affine *pose);
