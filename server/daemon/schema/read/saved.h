// A scene's key `saved`; see proto/saving.md. Safe on any thread.
#pragma once
#include "daemon/schema/attachments.h"
#include "daemon/schema/types.h"
#include "daemon/world/world.h"

// All but its `objects`.
extern const struct keys saved_world_keys;

// The scene's objects have been read. Gives each its `saved`.
bool read_saved(const cJSON *json, struct scene *scene, struct error *err);

// Finds a saved scatter's arrays among the frame's attachments, and checks their values.
bool read_saved_arrays(const struct wire_frame *frame, const struct object_spec *spec,
                       const struct terrain *under, struct error *err);
