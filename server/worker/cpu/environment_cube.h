// A prefiltered environment whose faces have a rim of their neighbours' texels, so that a bilinear
// sample has no seams.
#pragma once
#include "worker/frame/environments.h"

struct environment_cube {
    struct backend_data data;
    int32_t starts[16]; // Of each level, in texels.
    float texels[][4];
};

// It is made once, and takes the place of the environment's own levels.
const struct environment_cube *environment_cube_of(struct prepared_environment *environment);
