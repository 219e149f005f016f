#include "worker/plan/draw_plan.h"

void draw_plan_reach(struct evaluator *evaluator, struct frame *frame, const struct camera *camera,
                     const struct view_bounds *bounds)
{
    if (frame->snapshot->terrain_count > 0) {
        struct region region = region_of(camera);
        if (bounds && bounds->bounded) {
            region_bound(&region, camera, bounds->beyond, bounds->least, bounds->most);
        }
        outdoors_reach(frame, &evaluator->tiles, &region);
    }
}

void draw_plan_list(struct draw_list *list, struct evaluator *evaluator, struct frame *frame,
                    struct list_params params)
{
    bool shadow = params.purpose == PURPOSE_SHADOW;
    params.simplify_px = shadow ? 0 : evaluator->simplify_px;
    draw_plan_reach(evaluator, frame, params.camera, params.bounds);
    draw_list_fill(list, frame, &params);
}

void draw_plan_finish(struct draw_plan *plan)
{
    free(plan->list.items.items);
    batches_finish(&plan->batches);
}
