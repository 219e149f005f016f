#include "daemon/capture/stream_portals.h"

#include "core/base/clock.h"
#include "daemon/capture/stream.h"

void pool_target_release(struct pool_target *target)
{
    if (target && --target->holders == 0) {
        arena_give(target->arena, target->offset, target->bytes);
        free(target);
    }
}

void stream_surface_drop_target(struct stream_surface *surface)
{
    pool_target_release(surface->target);
    surface->target = NULL;
}

static struct tier_manager *tiers_of(const struct stream *stream)
{
    return &stream->session->service->tiers;
}

static void drop(struct stream_surface **place)
{
    struct stream_surface *surface = *place;
    *place = NULL;
    tiers_unregister(tiers_of(surface->stream), &surface->view, clock_now());
    stream_surface_drop_target(surface);
    free(surface);
}

void stream_surfaces_prune(struct stream *stream, const struct world *world)
{
    for (struct stream_surface **place = stream->surfaces; place < stream->surfaces + JOB_TARGETS;
         place++) {
        const struct object *object = *place && world && world->loads == (*place)->loads
                                          ? world_find(world, (*place)->name, NULL)
                                          : NULL;
        if (*place && !(object && object->id == (*place)->id && object->surface &&
                        object->surface->style.running && world->surface_settings.enabled)) {
            drop(place);
        }
    }
}

static struct stream_surface **find(struct stream *stream, uint32_t id)
{
    for (struct stream_surface **place = stream->surfaces; place < stream->surfaces + JOB_TARGETS;
         place++) {
        if (*place && (*place)->id == id) {
            return place;
        }
    }
    return NULL;
}

// A free place, or that of one which is out of view.
static struct stream_surface **make_room(struct stream *stream)
{
    struct stream_surface **place = NULL;
    for (int i = 0; !place && i < JOB_TARGETS; i++) {
        place = stream->surfaces[i] ? NULL : &stream->surfaces[i];
    }
    for (int i = 0; !place && i < JOB_TARGETS; i++) {
        if (stream->surfaces[i]->view.absent) {
            drop(place = &stream->surfaces[i]);
        }
    }
    return place;
}

// Returns whether it cannot wait for the next evaluation.
static bool follow(struct stream_surface *surface, const struct surface_row *row,
                   const struct verdict *verdict, const struct capture *frame)
{
    const struct stream *stream = surface->stream;
    const struct tier_manager *tiers = tiers_of(stream);
    const struct camera *camera =
        row->camera ? arena_at(&stream->session->service->world_arena, row->camera)
                    : &stream->camera.camera;
    struct tier_view *view = &surface->view, before = *view;
    bool reshaped = false;
    for (int tier = TIER_LOW; tier < TIER_COUNT; tier++) {
        reshaped |= surface->profiles[tier].longest_side != row->style.profiles[tier].longest_side;
        surface->profiles[tier] = row->style.profiles[tier];
    }
    view->inputs = verdict->inputs;
    view->fixed_tier = verdict_fixed_tier(row, frame->fixed_tiers);
    view->absent = !verdict->in_view || (view->fixed_tier == TIER_NOT_FORCED &&
                                         verdict->inputs.distance > tiers->settings.cutoff);
    view->width = view->height =
        (int)round_up((size_t)MAX(camera->width, camera->height) + 2 * PANE_RIM, PANE_STEP);
    view->interval = stream->interval;
    return reshaped || view->absent != before.absent || view->fixed_tier != before.fixed_tier ||
           view->width != before.width;
}

static void join(struct stream *stream, const struct surface_row *row,
                 const struct verdict *verdict, const struct capture *frame)
{
    struct stream_surface **place = make_room(stream);
    if (place) {
        struct stream_surface *surface = *place = memory_zeroed(1, sizeof *surface);
        *surface = (struct stream_surface){
            stream, .id = row->id, .loads = frame->views[0].revision->loads,
            .view = {stream->session->number, .pixel_bytes = 4, .profiles = surface->profiles}};
        memcpy(surface->name, row->name, sizeof surface->name);
        follow(surface, row, verdict, frame);
        tiers_register(tiers_of(stream), &surface->view, clock_now());
    }
}

static void grant(struct stream_surface *surface, const struct surface_row *row,
                  struct verdict *verdict, struct job_target *given)
{
    struct service *service = surface->stream->session->service;
    struct tier_grant granted =
        tier_grant(&service->tiers.settings, &surface->view, surface->view.tier);
    size_t bytes = sizeof(struct stored_pane) + granted.bytes;
    double now = clock_now();
    if (surface->target && surface->target->bytes != bytes) {
        stream_surface_drop_target(surface);
    }
    uint64_t offset = surface->target ? 0 : arena_take(&service->frame_arena, bytes);
    if (offset) {
        struct pool_target target = {&service->frame_arena, offset, bytes, 1};
        surface->target = memory_copy(&target, sizeof target);
        memset(arena_at(target.arena, offset), 0, sizeof(struct stored_pane));
    }
    // It is drawn with the frame that is nearest to when it falls due.
    verdict->captured = offset || !surface->target || row->nudges != surface->nudges ||
                        now + surface->stream->interval / 2 >= surface->due;
    if (verdict->captured) {
        surface->due = now + granted.interval;
        surface->nudges = row->nudges;
    }
    if (surface->target) {
        surface->target->holders++;
        *given = (struct job_target){row->id, !verdict->captured, surface->target->offset,
                                     granted.bytes};
    }
}

void stream_surfaces_plan(struct stream *stream, struct capture *frame)
{
    size_t count = 0;
    const struct surface_row *rows = revision_surfaces(frame->views[0].revision, &count);
    struct verdict *verdicts = frame->views[0].verdicts;
    struct job *job = &frame->views[0].task.job;
    bool pressing = false;
    for (size_t i = 0; i < count; i++) {
        struct stream_surface **place = find(stream, rows[i].id);
        pressing |= place && follow(*place, &rows[i], &verdicts[i], frame);
    }
    for (size_t i = 0; i < count; i++) {
        if (verdicts[i].in_view && !find(stream, rows[i].id)) {
            join(stream, &rows[i], &verdicts[i], frame);
        }
    }
    if (pressing) {
        tiers_evaluate(tiers_of(stream), clock_now());
    }
    for (size_t i = 0; i < count; i++) {
        struct stream_surface **place = find(stream, rows[i].id);
        job->surface_tiers[i] = verdicts[i].tier = place ? (*place)->view.tier : TIER_OFF;
        verdicts[i].captured = false;
        if (place && verdicts[i].tier != TIER_OFF && (job->format.passes & PASSES_PICTURE)) {
            grant(*place, &rows[i], &verdicts[i], &job->targets[place - stream->surfaces]);
            frame->targets[place - stream->surfaces] = (*place)->target;
            // A curved lens draws several views, and keeps none of their pictures.
            verdicts[i].captured |= !lens_is_linear(&job->camera);
        }
        if (place) {
            (*place)->verdict = verdicts[i];
        }
    }
}

double stream_surfaces_measure(struct stream *stream, const struct capture *frame, bool typical)
{
    double sum = 0;
    for (int i = 0; i < JOB_TARGETS; i++) {
        struct stream_surface *surface = stream->surfaces[i];
        if (surface && frame->target_seconds[i] > 0) {
            sum += frame->target_seconds[i];
            tiers_rendered(
                tiers_of(stream), &surface->view,
                &(struct tier_frame){surface->verdict.tier, frame->target_seconds[i], 0, typical});
        }
    }
    return sum;
}
