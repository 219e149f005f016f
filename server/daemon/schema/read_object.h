// Objects from their keys; see docs/scenes.md. Safe on any thread. Assets are not looked up.
#pragma once
#include "core/json/read.h"
#include "daemon/world/object.h"

bool read_object(const cJSON *json, struct object_spec *spec, struct error *err);

// The keys that `update` takes. The name is left unset.
bool read_change(const cJSON *json, struct object_spec *spec, struct error *err);

// Geometry and placing alone.
bool read_body(const cJSON *json, struct body *body, struct error *err);

// A member of `joints`.
bool read_joint_value(const cJSON *joint, double *value, struct error *err);
