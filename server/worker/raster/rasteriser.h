// The rasteriser with the memory that it keeps from view to view.
#pragma once
#include "core/base/team.h"
#include "worker/frame/evaluator.h"
#include "worker/raster/raster.h"

// Zero is empty.
struct rasteriser {
    bool exhaustive; // As in struct raster_params.
    struct draw_list list;
    struct raster_view view;
    struct raster_band bands[TEAM_MOST];
};

// Brings terrains and scatters onto the frame, and sets `list` and `view` for a whole image. `rays`
// is as in struct view.
void rasteriser_plan(struct rasteriser *rasteriser, struct evaluator *evaluator,
                     struct frame *frame, const struct rays *rays, struct list_params params,
                     bool centres);

// Calls `take` with each band of `view` once it is drawn, on any of the team's threads.
void rasteriser_run(struct rasteriser *rasteriser,
                    void (*take)(void *context, struct raster_band *band, int member),
                    void *context);

// Draws a view's visibility, and not its colour.
void rasteriser_label(struct rasteriser *rasteriser, struct evaluator *evaluator,
                      const struct view *view);

size_t rasteriser_bytes(const struct rasteriser *rasteriser);

// It can still be used.
void rasteriser_release(struct rasteriser *rasteriser);
