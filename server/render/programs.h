// The variants of the mesh shader, each compiled when it is first needed.
#pragma once
#include "base/error.h"
#include "proto/limits.h"

enum feature {
    FEATURE_LABELS = 1 << 0,
    FEATURE_COLOR = 1 << 1,
    FEATURE_LIT = 1 << 2,
    FEATURE_TEXTURED = 1 << 3,
    FEATURE_VERTEX_COLORS = 1 << 4,
    FEATURE_PLANES = 1 << 5,
    FEATURE_COMBINATIONS = 1 << 6
};

enum uniform { UNIFORM_NEAR, UNIFORM_AMBIENT, UNIFORM_SUNS };

// Zero it, and set `clip_control`.
struct programs {
    bool clip_control;
    unsigned linked[LIMIT_LIGHTS + 1][FEATURE_COMBINATIONS];
    unsigned count;
};

// Returns the program, or 0.
unsigned programs_get(struct programs *programs, unsigned features, unsigned suns,
                      struct error *err);

void programs_finish(struct programs *programs);
