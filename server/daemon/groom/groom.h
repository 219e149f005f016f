// Hair as a model of its own: closed three-sided tubes in the frame of the model that it sits on,
// so that one transform places both. Safe on any thread.
#pragma once
#include "common/model/model.h"

enum { GROOM_MAX_SEGMENTS = 4000000 };

struct groom {
    // From the base model's file to the object's frame in metres, where all lengths are meant.
    struct affine to_object;
    float stretch;  // The base's vertices first move this far from z = 0 (a capsule).
    float color[3]; // Linear.
    double width, tip_width;

    // Given strands, if `points` is not NULL.
    const float *points; // Three for each point, strand after strand. Finite.
    const float *widths; // One for each point, or NULL. Finite, and not negative.
    uint32_t count;      // Of strands, given or grown.
    uint32_t segments;   // In each: one less than its points.

    // Otherwise they are grown, evenly by area in the object's frame.
    uint32_t seed;
    double length, droop, frizz;
};

// Returns a model for the caller to free(), or NULL. Grown hair has copies of the base's nodes,
// skins and clips, with the same numbers, and each strand moves as its root does.
struct model *groom_bake(const struct groom *groom, const struct model *base, struct error *err);
