#include "daemon/capture/stream_portals.h"

#include "core/base/clock.h"
#include "daemon/capture/stream.h"

void stream_portal_drop_target(struct stream_portal *portal)
{
    pool_target_release(portal->target);
    portal->target = NULL;
}

static struct tier_manager *tiers_of(const struct stream *stream)
{
    return &stream->session->service->tiers;
}

static void drop(struct stream_portal **place)
{
    struct stream_portal *portal = *place;
    *place = NULL;
    tiers_unregister(tiers_of(portal->stream), &portal->view, clock_now());
    stream_portal_drop_target(portal);
    free(portal);
}

void stream_portals_prune(struct stream *stream, const struct world *world)
{
    for (struct stream_portal **place = stream->portals; place < stream->portals + JOB_TARGETS;
         place++) {
        const struct object *object = *place && world && world->loads == (*place)->loads
                                          ? world_find(world, (*place)->name, NULL)
                                          : NULL;
        if (*place && !(object && object->id == (*place)->id && object->portal &&
                        object->portal->style.running && world->portal_settings.enabled)) {
            drop(place);
        }
    }
}

static struct stream_portal **find(struct stream *stream, uint32_t id)
{
    for (struct stream_portal **place = stream->portals; place < stream->portals + JOB_TARGETS;
         place++) {
        if (*place && (*place)->id == id) {
            return place;
        }
    }
    return NULL;
}

// A free place, or that of one which is out of view.
static struct stream_portal **make_room(struct stream *stream)
{
    struct stream_portal **place = NULL;
    for (int i = 0; !place && i < JOB_TARGETS; i++) {
        place = stream->portals[i] ? NULL : &stream->portals[i];
    }
    for (int i = 0; !place && i < JOB_TARGETS; i++) {
        if (stream->portals[i]->view.absent) {
            drop(place = &stream->portals[i]);
        }
    }
    return place;
}

// Returns whether it cannot wait for the next evaluation.
static bool follow(struct stream_portal *portal, const struct portal_row *row,
                   const struct tier_choice *choice, const struct capture *frame)
{
    const struct stream *stream = portal->stream;
    const struct tier_manager *tiers = tiers_of(stream);
    const struct camera *camera =
        row->camera ? arena_at(&stream->session->service->world_arena, row->camera)
                    : &stream->camera.camera;
    struct tier_view *view = &portal->view, before = *view;
    bool reshaped = false;
    for (int tier = TIER_LOW; tier < TIER_COUNT; tier++) {
        reshaped |= portal->profiles[tier].longest_side != row->style.profiles[tier].longest_side;
        portal->profiles[tier] = row->style.profiles[tier];
    }
    view->inputs = choice->inputs;
    view->fixed_tier = portal_fixed_tier(row, frame->fixed_tiers);
    view->absent = !choice->in_view || (view->fixed_tier == TIER_NOT_FORCED &&
                                        choice->inputs.distance > tiers->settings.cutoff);
    view->width = view->height = (int)round_up(
        (size_t)MAX(camera->width, camera->height) + 2 * PORTAL_TEXTURE_RIM, PORTAL_TEXTURE_STEP);
    view->interval = stream->interval;
    return reshaped || view->absent != before.absent || view->fixed_tier != before.fixed_tier ||
           view->width != before.width;
}

static void join(struct stream *stream, const struct portal_row *row,
                 const struct tier_choice *choice, const struct capture *frame)
{
    struct stream_portal **place = make_room(stream);
    if (place) {
        struct stream_portal *portal = *place = memory_zeroed(1, sizeof *portal);
        *portal = (struct stream_portal){.stream = stream,
                                         .id = row->id,
                                         .loads = frame->views[0].revision->loads,
                                         .view = {.owner = stream->session->number,
                                                  .pixel_bytes = 4,
                                                  .profiles = portal->profiles}};
        memcpy(portal->name, row->name, sizeof portal->name);
        follow(portal, row, choice, frame);
        tiers_register(tiers_of(stream), &portal->view, clock_now());
    }
}

static void grant(struct stream_portal *portal, const struct portal_row *row,
                  struct tier_choice *choice, struct job_target *given)
{
    struct service *service = portal->stream->session->service;
    struct tier_grant granted =
        tier_grant(&service->tiers.settings, &portal->view, portal->view.tier);
    size_t bytes = sizeof(struct stored_portal_texture) + granted.bytes;
    double now = clock_now();
    if (portal->target && portal->target->bytes != bytes) {
        stream_portal_drop_target(portal);
    }
    uint64_t offset = portal->target ? 0 : arena_take(&service->frame_arena, bytes);
    if (offset) {
        struct pool_target target = {
            .arena = &service->frame_arena, .offset = offset, .bytes = bytes, .holders = 1};
        portal->target = memory_copy(&target, sizeof target);
        memset(arena_at(target.arena, offset), 0, sizeof(struct stored_portal_texture));
    }
    // It is drawn with the frame that is nearest to when it falls due.
    choice->captured = offset || !portal->target || row->nudges != portal->nudges ||
                       now + portal->stream->interval / 2 >= portal->due;
    if (choice->captured) {
        portal->due = now + granted.interval;
        portal->nudges = row->nudges;
    }
    if (portal->target) {
        portal->target->holders++;
        *given = (struct job_target){.id = row->id,
                                     .reuse = !choice->captured,
                                     .offset = portal->target->offset,
                                     .room = granted.bytes};
    }
}

void stream_portals_plan(struct stream *stream, struct capture *frame)
{
    size_t count = 0;
    const struct portal_row *rows = revision_portals(frame->views[0].revision, &count);
    struct tier_choice *choices = frame->views[0].tier_choices;
    struct job *job = &frame->views[0].task.job;
    bool pressing = false;
    job->adaptive = true;
    for (size_t i = 0; i < count; i++) {
        struct stream_portal **place = find(stream, rows[i].id);
        pressing |= place && follow(*place, &rows[i], &choices[i], frame);
    }
    for (size_t i = 0; i < count; i++) {
        if (choices[i].in_view && !find(stream, rows[i].id)) {
            join(stream, &rows[i], &choices[i], frame);
        }
    }
    if (pressing) {
        tiers_evaluate(tiers_of(stream), clock_now());
    }
    for (size_t i = 0; i < count; i++) {
        struct stream_portal **place = find(stream, rows[i].id);
        job->tables->portal_tiers[i] = choices[i].tier = place ? (*place)->view.tier : TIER_OFF;
        choices[i].captured = false;
        if (place && choices[i].tier != TIER_OFF && (job->format.passes & PASSES_PICTURE)) {
            grant(*place, &rows[i], &choices[i], &job->tables->targets[place - stream->portals]);
            frame->targets[place - stream->portals] = (*place)->target;
            // A curved lens draws several views, and keeps none of their pictures.
            choices[i].captured |= !lens_is_linear(&job->camera);
        }
        if (place) {
            (*place)->tier_choice = choices[i];
        }
    }
}

double stream_portals_measure(struct stream *stream, const struct capture *frame, bool typical)
{
    double sum = 0;
    for (int i = 0; i < JOB_TARGETS; i++) {
        struct stream_portal *portal = stream->portals[i];
        if (portal && frame->target_seconds[i] > 0) {
            sum += frame->target_seconds[i];
            tiers_rendered(tiers_of(stream), &portal->view,
                           &(struct tier_frame){.tier = portal->tier_choice.tier,
                                                .seconds = frame->target_seconds[i],
                                                .waited = 0,
                                                .typical = typical});
        }
    }
    return sum;
}
