// All that a driver needs for one view: the items and their order.
#pragma once
#include "worker/frame/evaluator.h"
#include "worker/plan/batches.h"

// Zero is empty.
struct draw_plan {
    struct draw_list list;
    struct batches batches;
};

// Brings what a view needs of terrains and scatters onto the frame. `bounds` may be NULL.
void draw_plan_reach(struct evaluator *evaluator, struct frame *frame, const struct camera *camera,
                     const struct view_bounds *bounds);

// It does that first, and takes `simplify_px` from the evaluator.
void draw_plan_list(struct draw_list *list, struct evaluator *evaluator, struct frame *frame,
                    struct list_params params);

void draw_plan_finish(struct draw_plan *plan);
