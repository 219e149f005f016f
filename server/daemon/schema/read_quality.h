// Effects from their keys; see docs/rendering.md. Safe on any thread.
#pragma once
#include "common/quality/quality.h"
#include "core/json/read.h"

// Reads the key "quality" of `json`. If it is absent, the change is none.
bool read_quality(const cJSON *json, struct quality_change *change, struct error *err);
