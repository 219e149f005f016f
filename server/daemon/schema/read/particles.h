// An emitter from its keys. Safe on any thread.
#pragma once
#include "daemon/schema/types.h"
#include "daemon/world/object.h"

extern const struct keys particle_keys;

bool read_particles(const cJSON *json, struct particles *particles, struct error *err);
