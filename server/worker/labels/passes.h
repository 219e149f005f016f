// The label passes that follow from a visibility buffer and one state of the world.
#pragma once
#include "common/scene/pass.h"
#include "worker/labels/visibility.h"

// Fills those of `images` that are in the `passes` bits, and `facing` (as in struct noise_depth)
// unless it is NULL. Those of resolve.h, flow, noise and the seen passes are not among them.
bool passes_fill(const struct visibility_buffer *visibility, unsigned passes,
                 void *const images[PASS_COUNT], float *facing, struct error *err);
