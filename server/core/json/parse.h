// Strict JSON: cJSON, with the checks that it leaves out.
#pragma once
#include <cJSON.h>

#include "core/base/error.h"
#include "core/base/memory.h"

// Returns a tree for cJSON_Delete, or NULL. Safe on any thread.
cJSON *json_parse(struct bytes text, struct error *err);

// About how much memory that tree would take, with `per_object` more for each of its objects. It is
// much quicker than parsing.
size_t json_weigh(struct bytes text, size_t per_object);
