// The keys of portals and of planar reflectors; see docs/surfaces.md.
#pragma once
#include "core/json/read.h"
#include "daemon/world/world.h"

// Makes spec->portal from the spec's keys for it, if it has any, laid over `base` or the defaults.
bool read_portal_over(const struct portal_spec *base, struct object_spec *spec, struct error *err);

// A scene's `surfaces` and lists of reflectors. Safe on any thread.
bool read_portal_settings(const cJSON *json, struct scene *scene, struct error *err);

// Lays a profile's keys over it. `clips` is NULL for a stream's, which has no `clip_plane`.
bool read_profile(const cJSON *json, struct tier_profile *profile, bool *clips, struct error *err);
