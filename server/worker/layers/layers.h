// What a job's picture has beyond one pinhole view. Each layer asks the one below for more views:
// lens faces, then portals and reflectors, then motion blur, then the back end.
#pragma once
#include "common/camera/rays.h"
#include "worker/plan/backend.h"

struct layers {
    struct backend *backend;
    const uint8_t *arena; // The world arena.
    const struct job *job;
    uint8_t *frames;       // The frame arena, which holds the job's targets.
    float *target_seconds; // For each of those, what its picture cost.
    struct error *err;     // Set if a picture is refused, and so not drawn.
};

// The picture of a curved lens, resampled from pinhole views, for a back end that cannot draw it.
void layers_draw_lens(const struct layers *layers, const struct rays *rays, uint8_t *rgb);

// Draws a view after those that its portals and its planar reflector show, and theirs. Its camera
// is the job's, or a face of that. `visibility` may be NULL.
void layers_draw_portals(const struct layers *layers, const struct rays *rays,
                         struct color_target color, const struct visibility_sink *visibility);

// Draws a view at each instant of its motion blur, or once if it has none.
void layers_draw_blur(const struct layers *layers, const struct view *view);
