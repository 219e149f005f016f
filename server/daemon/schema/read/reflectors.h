// The keys of planar reflectors. Safe on any thread.
#pragma once
#include "daemon/schema/types.h"
#include "daemon/world/world.h"

extern const struct keys reflector_keys;

// Reads the list that is `which` of REFLECTOR_LIST_NAMES.
bool read_reflectors(const cJSON *json, int which, struct scene *scene, struct error *err);
