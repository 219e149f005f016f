// The keys that place an object, a camera or a reflector.
#pragma once
#include "daemon/schema/types.h"
#include "daemon/world/object.h"

#define ROTATION_KEYS "quat_xyzw quat_wxyz rpy_deg"

// A whole row, for a member that is a struct affine. It is written as "pose".
#define KEY_POSE(tag, member) KEY_AT(tag, member, &key_pose), .keys = &pose_keys
extern const struct keys pose_keys;
extern const struct key_type key_pose;

// What is not given is the identity's.
bool read_pose(const cJSON *json, struct affine *pose, struct error *err);

// FIELD_POSITION and FIELD_ROTATION, as far as they are given.
unsigned pose_fields(const cJSON *json);

// Checks that a matrix, given row by row, is a pose.
bool read_rigid(const double m[16], struct affine *pose, struct error *err);

// A point or a direction. `out` stays as it is if the key is absent.
bool read_vector(const cJSON *json, const char *key, struct vec3 *out, struct error *err);

// Turns -0 into 0, as our JSON does, so that a pose is the same bits after it has been saved.
void read_plain_zeros(struct affine *pose);
