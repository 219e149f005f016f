// Strict JSON: cJSON, with the checks that it leaves out.
#pragma once
#include <cJSON.h>

#include "base/error.h"
#include "base/memory.h"

// Returns a tree for cJSON_Delete, or NULL. Safe on any thread.
cJSON *json_parse(struct bytes text, struct error *err);
