// Draws the meshes of the frame for one camera: list, ties, order, calls.
#pragma once
#include "common/quality/quality.h"
#include "worker/frame/outdoors.h"
#include "worker/gl/draw.h"

struct painter {
    struct models models;
    struct frame_cache frame_cache;
    struct frame *frame; // The one in hand.
    struct vec3 viewer;  // Where the job's camera is.
    double simplify_px;  // The job's.
    struct tile_cache tiles;
    struct draw_list list;
    struct coplanar coplanar;
    struct batches batches;
    struct drawer drawer;
};

enum layer { LAYER_SOLID, LAYER_BLENDED };

static inline void painter_set_frame(struct painter *painter, const struct snapshot *snapshot,
                                     double delay)
{
    painter->frame =
        frame_cache_get(&painter->frame_cache, &painter->models, snapshot, delay, painter->viewer);
}

// Brings what the view needs of terrains and scatters onto the frame.
static inline void painter_reach(struct painter *painter, const struct camera *camera,
                                 const struct view_bounds *bounds)
{
    if (painter->frame->snapshot->terrain_count > 0) {
        struct region region = region_of(camera);
        if (bounds && bounds->bounded) {
            region_bound(&region, camera, bounds->beyond, bounds->least, bounds->most);
        }
        outdoors_reach(painter->frame, &painter->tiles, &region);
    }
}

static inline void painter_plan(struct painter *painter, const struct list_params *params)
{
    painter_reach(painter, params->camera, params->bounds);
    struct list_params own = *params;
    own.simplify_px = params->purpose == PURPOSE_SHADOW ? 0 : painter->simplify_px;
    draw_list_fill(&painter->list, painter->frame, painter->models.arena, &own);
    if (params->purpose != PURPOSE_SHADOW) {
        coplanar_find(&painter->coplanar, &painter->list, params->camera);
        drawer_upload_planes(&painter->coplanar);
    }
    batches_plan(&painter->batches, &painter->list, params->camera);
}

// Draws what was planned last into the bound layout. `pass` says what is written, and in what
// light.
static inline void painter_draw(struct painter *painter, const struct variant *pass,
                                enum layer layer)
{
    const struct batches *batches = &painter->batches;
    size_t first = layer == LAYER_SOLID ? 0 : batches->solid_runs;
    size_t end = layer == LAYER_SOLID ? batches->solid_runs : batches->runs.count;
    drawer_draw(&painter->drawer, &(struct drawing){.view = &painter->list.params,
                                                    .pass = pass,
                                                    .models = &painter->models,
                                                    .batches = batches,
                                                    .first_run = first,
                                                    .end_run = end,
                                                    .time = painter->frame->snapshot->time});
}
