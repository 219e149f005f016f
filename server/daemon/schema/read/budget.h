// The keys of the server's budget, and of the profiles that it and portals have for each tier.
#pragma once
#include "daemon/schedule/tiers.h"
#include "daemon/schema/types.h"

extern const struct keys budget_keys, portal_profiles_keys;

// Lays the keys over `settings`. The pool may have up to `ceiling` bytes.
bool read_budget(const cJSON *json, size_t ceiling, struct tier_settings *settings,
                 struct error *err);
