// The types of keys that several tables share, beyond those of core/json/keys.h.
#pragma once
#include "core/json/keys.h"
#include "proto/limits.h"

#define KEY_COORDINATES KEY_RANGE(-LIMIT_COORDINATE, LIMIT_COORDINATE)
#define KEY_VECTOR(tag, member) KEY_AT(tag, member, &key_number), KEY_COORDINATES
#define KEY_COLOR(tag, member) KEY_AT(tag, member, &key_color), KEY_RANGE(0, 1)
#define KEY_IMAGE(tag, member) KEY_AT(tag, member, &key_asset), .form = "path | array"

extern const struct key_type key_color; // Given as sRGB, and kept as three linear floats.
extern const struct key_type key_spin;  // Given in degrees, and kept as three floats of radians.
extern const struct key_type key_names; // A struct name_list.

// A struct asset_ref. Clients upload what users give, and send its hash. The context for writing
// is a struct exporter.
extern const struct key_type key_asset;
