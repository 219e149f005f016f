// Objects from their keys. Safe on any thread. Assets are not looked up.
#pragma once
#include "daemon/schema/types.h"
#include "daemon/world/object.h"

extern const struct keys object_keys, change_keys, body_keys;

// The caller finishes the spec even after a failure, here and below.
bool read_object(const cJSON *json, struct object_spec *spec, struct error *err);

// The keys that `update` takes. The name is left unset.
bool read_change(const cJSON *json, struct object_spec *spec, struct error *err);

// Geometry and placing alone.
bool read_body(const cJSON *json, struct body *body, struct error *err);

// A member of `joints`.
bool read_joint_value(const cJSON *joint, double *value, struct error *err);
