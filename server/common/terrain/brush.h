// Sculpts or paints a disc of the ground.
#pragma once
#include "common/terrain/ground.h"

enum brush_mode { BRUSH_RAISE, BRUSH_LOWER, BRUSH_SMOOTH, BRUSH_FLATTEN, BRUSH_PAINT };
#define SCULPT_MODE_NAMES "raise lower smooth flatten"

struct brush {
    int mode; // enum brush_mode.
    double centre[2], radius, hardness, amount;
    double height; // To flatten to, in the world; NaN for that at the centre.
    int layer;
};

// The samples that it may change.
struct patch brush_patch(const struct brush *brush, const struct grid *grid);

// Those samples as it leaves them; free(result.heights) ends it. The patch must not be empty.
struct samples brush_apply(const struct brush *brush, const struct ground *ground);
