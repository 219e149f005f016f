// An emitter from its keys; see docs/animation.md. Safe on any thread.
#pragma once
#include "core/json/read.h"
#include "daemon/world/object.h"

#define PARTICLE_NAMES "rain snow dust"

// Sets spec->body.particles.
bool read_particles(const cJSON *json, struct object_spec *spec, struct error *err);
