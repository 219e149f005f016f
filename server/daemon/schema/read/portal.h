// The keys of portals, and of the world's settings for them.
#pragma once
#include "daemon/schema/types.h"
#include "daemon/world/object.h"

extern const struct keys portal_keys, portal_settings_keys;

// Makes spec->portal from the spec's keys for it, if it has any, laid over `base` or the defaults.
bool read_portal_over(const struct portal_spec *base, struct object_spec *spec, struct error *err);
