// Reads a baked model that this release or an earlier one wrote. Safe on any bytes and any thread.
#pragma once
#include "common/model/model.h"

// A copy in the current layout that has passed model_check, for the caller to free(), or NULL.
struct model *model_load(struct bytes stored, struct error *err);
