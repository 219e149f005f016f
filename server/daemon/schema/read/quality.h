// Effects from their keys. Safe on any thread.
#pragma once
#include "common/quality/quality.h"
#include "daemon/schema/types.h"

// Begins a row, for a member that is a struct quality_change.
#define KEY_QUALITY(tag, member) KEY_AT(tag, member, &key_quality), KEY_PRESET_OR_EFFECTS
#define KEY_PRESET_OR_EFFECTS \
    .form = "choice | keys", .choices = QUALITY_PRESET_NAMES, .keys = &quality_keys
extern const struct keys quality_keys;
extern const struct key_type key_quality;

// Reads the key "quality" of `json`. If it is absent, the change is none.
bool read_quality(const cJSON *json, struct quality_change *change, struct error *err);
