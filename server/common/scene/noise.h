// The noise that a capture asks for; docs/labels.md explains each value.
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct noise {
    uint64_t seed;
    uint64_t draw; // Tells apart the cameras of a capture, a stream's frames, and steps.
    double shot, read, vignetting;
    double baseline, disparity_step, min_depth, max_depth, grazing_deg, edge_step, edge_dropout;
    double range_noise;
    struct {
        bool stereo, range_noise, grazing_deg, edge_dropout;
    } given; // By the request. The first is `baseline` or `disparity_step`.
};

// A sensor that times its rays has no disparity to round, and no neighbouring pixels to match.
static inline void noise_default_to_ranging(struct noise *noise)
{
    if (!noise->given.stereo) {
        noise->disparity_step = 0;
        noise->range_noise = noise->given.range_noise ? noise->range_noise : 0.015;
        noise->grazing_deg = noise->given.grazing_deg ? noise->grazing_deg : 90;
        noise->edge_dropout = noise->given.edge_dropout ? noise->edge_dropout : 0;
    }
}
