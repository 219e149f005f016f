// The keys of an object that leave its geometry and place alone. Safe on any thread.
#pragma once
#include "core/json/read.h"
#include "daemon/world/object.h"

#define LOOK_KEYS                                                                           \
    "color label visible double_sided texture texture_repeat roughness metalness emissive " \
    "opacity glass animation velocity angular_velocity_deg keypoints surface"

// Adds to spec->look and spec->given. On success the caller finishes the spec.
bool read_look(const cJSON *json, struct object_spec *spec, struct error *err);

// What becomes of a colour's channel, and of an angular velocity. Saving inverts these.
float read_as_linear(float srgb);
float read_as_radians(float degrees);

// sRGB in, linear out. `out` stays as it is if the key is absent, here and below.
bool read_color(const cJSON *json, const char *key, float out[3], struct error *err);

// One number if `count` is 1, and otherwise a list.
bool read_floats(const cJSON *json, const char *key, int count, double low, double high, float *out,
                 struct error *err);

bool read_asset(const cJSON *json, const char *key, struct asset_ref *out, struct error *err);

// Null empties the list.
bool read_names(const cJSON *json, const char *key, struct name_list *names, struct error *err);
