// Makes a terrain's first tiles, from arrays or from noise. Safe on any thread.
#pragma once
#include "common/terrain/ground.h"
#include "core/base/error.h"

struct height_source {
    struct bytes heights, layers; // Row by row; either may be empty. They need not be aligned.
    uint32_t seed;                // This and the rest are for noise, which stands in for `heights`.
    int octaves;
    double height, scale;
};

// Returns them row by row, for the caller to free(). NULL if a value is out of range.
struct tile *height_source_build(const struct height_source *height_source, const struct grid *grid,
                                 int layer_count, struct error *err);
