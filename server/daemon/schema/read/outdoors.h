// The keys of terrains and scatters; see docs/outdoors.md. Safe on any thread.
#pragma once
#include "daemon/schema/attachments.h"
#include "daemon/schema/types.h"
#include "daemon/world/object.h"

extern const struct keys terrain_keys, layer_keys, scatter_keys;

// Makes spec->terrain or spec->scatter if the object has that key. The rest of it has been read.
bool read_outdoors(const cJSON *object, struct object_spec *spec, struct error *err);

// Finds a terrain's arrays among the frame's attachments.
bool read_terrain_arrays(const struct wire_frame *frame, struct object_spec *spec,
                         struct error *err);

// An attached array of `dtype` with two sides. `shape` is what it must be, or 0 where any will do,
// and is then set.
bool read_array(const struct wire_frame *frame, const cJSON *json, const char *key,
                const char *dtype, size_t value_bytes, double shape[2], struct bytes *bytes,
                struct error *err);
