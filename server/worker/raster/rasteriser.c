#include "worker/raster/rasteriser.h"

#include "worker/plan/draw_plan.h"

void rasteriser_plan(struct rasteriser *rasteriser, struct evaluator *evaluator,
                     struct frame *frame, const struct rays *rays, struct list_params params,
                     bool centres)
{
    struct raster_params raster = {.rays = rays ? *rays : (struct rays){0},
                                   .window = raster_whole_image(params.camera),
                                   .bounds = params.bounds,
                                   .multisampled = params.multisampled,
                                   .centres = centres,
                                   .shadow = params.purpose == PURPOSE_SHADOW,
                                   .exhaustive = rasteriser->exhaustive};
    raster.rays.camera = params.camera;
    params.widest = raster.rays.widest;
    draw_plan_list(&rasteriser->list, evaluator, frame, params);
    raster_view_set(&rasteriser->view, &raster, &rasteriser->list);
}

struct run {
    struct rasteriser *rasteriser;
    void (*take)(void *context, struct raster_band *band, int member);
    void *context;
};

static void draw_band(void *context, int number, int member)
{
    const struct run *run = context;
    const struct raster_view *view = &run->rasteriser->view;
    struct raster_band *band = &run->rasteriser->bands[member];
    raster_draw(band, view, raster_band_top(view, number), raster_band_top(view, number + 1));
    run->take(run->context, band, member);
}

void rasteriser_run(struct rasteriser *rasteriser,
                    void (*take)(void *context, struct raster_band *band, int member),
                    void *context)
{
    team_run(rasteriser->view.bands, draw_band, &(struct run){rasteriser, take, context});
}

struct labelling {
    const struct raster_view *view;
    const struct visibility_sink *sink;
};

static void hand_to_sink(void *context, struct raster_band *band, int member)
{
    (void)member;
    const struct labelling *labelling = context;
    raster_label(band, labelling->view, labelling->sink);
}

void rasteriser_label(struct rasteriser *rasteriser, struct evaluator *evaluator,
                      const struct view *view)
{
    rasteriser_plan(
        rasteriser, evaluator, evaluator_frame(evaluator, view->snapshot, view->delay), view->rays,
        (struct list_params){.camera = view->camera,
                             .purpose = view->proxies ? PURPOSE_PROXIES : PURPOSE_LABELS},
        true);
    rasteriser_run(rasteriser, hand_to_sink,
                   &(struct labelling){&rasteriser->view, view->visibility});
}

size_t rasteriser_bytes(const struct rasteriser *rasteriser)
{
    size_t bytes = ARRAY_BYTES(rasteriser->list.items) +
                   rasteriser->view.items.capacity * sizeof(void *) +
                   ARRAY_BYTES(rasteriser->view.spheres);
    for (const struct raster_band *band = rasteriser->bands; band < rasteriser->bands + TEAM_MOST;
         band++) {
        bytes += ARRAY_BYTES(band->nearness) + ARRAY_BYTES(band->primitives) +
                 ARRAY_BYTES(band->items) + ARRAY_BYTES(band->triangles) +
                 ARRAY_BYTES(band->fragments) + ARRAY_BYTES(band->starts) +
                 ARRAY_BYTES(band->unsorted) + ARRAY_BYTES(band->upsets) +
                 ARRAY_BYTES(band->lens_planes) + ARRAY_BYTES(band->lens_cells) +
                 ARRAY_BYTES(band->firsts) + ARRAY_BYTES(band->solids);
    }
    return bytes;
}

void rasteriser_release(struct rasteriser *rasteriser)
{
    free(rasteriser->list.items.items);
    rasteriser->list = (struct draw_list){0};
    raster_view_finish(&rasteriser->view);
    for (int i = 0; i < TEAM_MOST; i++) {
        raster_band_finish(&rasteriser->bands[i]);
    }
}
