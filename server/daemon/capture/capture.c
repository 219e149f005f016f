#include "daemon/capture/capture.h"

#include <utlist.h>

#include "daemon/session/shared_buffers.h"
#include "daemon/session/worlds.h"

enum { PASS_ALIGNMENT = 64 };
enum { LEAST_SHARED_BYTES = 16 << 10 }; // Less is as quick through the socket.

// Within a stack, raw pictures follow one another directly.
static size_t pass_room(const struct output_format *format, enum pass pass,
                        const struct camera *camera, bool stacked)
{
    size_t bytes = output_capacity(format, pass, camera);
    return stacked && format->encodings[pass] == ENCODING_RAW ? bytes
                                                              : round_up(bytes, PASS_ALIGNMENT);
}

static const struct batch_world *batch_world_of(const struct capture_params *params, size_t view)
{
    return &params->batch[view / (params->count / params->batch_count)];
}

struct state capture_state(const struct capture_params *params, size_t view)
{
    return params->batch ? (struct state){.world = batch_world_of(params, view)->world}
                         : params->state;
}

static struct quality quality_of(const struct capture_params *params, size_t view)
{
    struct state state = capture_state(params, view);
    const struct quality_change world = state_quality(&state);
    return quality_combine(&world, &params->quality, ~params->forbidden_effects);
}

static size_t total_room(const struct capture_params *params)
{
    size_t bytes = params->format.passes == 0 ? PASS_ALIGNMENT : 0;
    for (int pass = 0; pass < PASS_COUNT; pass++) {
        for (size_t i = 0; i < params->count; i++) {
            bytes += pass_room(&params->format, pass, &params->cameras[i].camera, params->batch);
        }
        bytes = round_up(bytes, PASS_ALIGNMENT);
    }
    for (size_t i = 0; i < params->count && (params->format.passes & PASSES_PICTURE); i++) {
        bytes += quality_of(params, i).photo.on ? film_bytes(&params->cameras[i].camera) : 0;
    }
    return bytes;
}

static int fixed_tier(const struct quality_change *quality)
{
    return MEMBERS_HAVE(&quality->given, struct quality, portal_tier) ? quality->values.portal_tier
                                                                      : TIER_NOT_FORCED;
}

struct fixed_tiers capture_fixed_tiers(const struct quality_change *world,
                                       const struct quality_change *request)
{
    return (struct fixed_tiers){.request = fixed_tier(request), .world = fixed_tier(world)};
}

// Effects take a worker about this many bytes for each pixel. Up to this many pixels are always
// drawn, and more only if that is within the limit on memory.
enum { EFFECT_PIXEL_BYTES = 100, PHOTO_PIXEL_BYTES = 150, ALWAYS_DRAWN_PIXELS = 1 << 24 };

static bool check_picture(const struct capture_params *params, size_t view, struct error *err)
{
    const struct camera *camera = &params->cameras[view].camera;
    const struct ledger *memory = &params->session->service->memory;
    struct quality quality = quality_of(params, view);
    size_t pixels = (size_t)camera->width * (size_t)camera->height;
    size_t pixel_bytes = quality.photo.on ? PHOTO_PIXEL_BYTES : EFFECT_PIXEL_BYTES;
    if ((params->format.passes & PASSES_PICTURE) &&
        !quality_check(&quality, &params->quality, err)) {
        return false;
    }
    if (quality.photo.on && params->shown_portal > 0) {
        return error_fail(err, ERROR_INVALID_ARGUMENT,
                          "the preset 'photo' makes no picture of a surface alone; name another");
    }
    if ((params->format.passes & PASSES_PICTURE) && quality_cost(&quality) > 1 &&
        pixels > MAX(memory->limit / pixel_bytes, (size_t)ALWAYS_DRAWN_PIXELS)) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED,
                          "with these effects a %dx%d picture takes about %zu MB to draw, and the "
                          "limit is %zu MB (%s)",
                          camera->width, camera->height, pixels * pixel_bytes >> 20,
                          memory->limit >> 20, memory->flag);
    }
    int longest = params->session->service->scheduler.pool.device.longest_side;
    return MAX(camera->width, camera->height) <= longest ||
           error_fail(err, ERROR_LIMIT_EXCEEDED,
                      "%dx%d is beyond this device's limit of %d pixels a side", camera->width,
                      camera->height, longest);
}

bool capture_check_lens(const struct output_format *format, const struct camera *camera,
                        bool adaptive, struct error *err)
{
    const char *fault = NULL;
    struct noise noise = format->noise;
    noise_suit_lens(&noise, camera->lens.kind);
    if (noise.sensor == SENSOR_STEREO && camera->lens.kind != LENS_PINHOLE) {
        fault = "the 'stereo' sensor needs a pinhole camera";
    } else if (noise.sensor == SENSOR_SIMPLE && noise.given.returns) {
        fault = "the 'sensor' 'simple' has no 'min_intensity', 'dark_range' or 'dropout'";
    } else if (pass_is_in(format->passes, PASS_DISPARITY) &&
               (camera->baseline == 0 || !lens_is_plain(camera))) {
        fault = "'disparity' needs a pinhole camera with a 'baseline' and no distortion";
    } else if (camera->lens.kind == LENS_LIDAR && format->object_info == OBJECTS_AMODAL) {
        fault = "a lidar has no amodal masks";
    } else if (format->simplify_px > 0 && !lens_is_plain(camera)) {
        fault = "'simplify_px' needs a pinhole camera with no distortion";
    } else if (camera->lens.kind == LENS_LIDAR && adaptive) {
        fault = "a lidar cannot shrink, so its stream cannot be adaptive";
    }
    return !fault || error_fail(err, ERROR_INVALID_ARGUMENT, "%s", fault);
}

bool capture_check(const struct capture_params *params, struct error *err)
{
    const struct service *service = params->session->service;
    for (size_t i = 0; i < params->count; i++) {
        const struct camera *camera = &params->cameras[i].camera;
        const struct world *world = capture_state(params, i).world;
        world = world ? world : params->flow_state.world;
        if (!check_picture(params, i, err) || (world && !revision_affordable(world, err)) ||
            !capture_check_lens(&params->format, camera, params->class == TASK_ADAPTIVE, err)) {
            return false;
        }
        if (params->flow_cameras && params->flow_cameras[i].camera.lens.kind == LENS_LIDAR) {
            return error_fail(err, ERROR_INVALID_ARGUMENT,
                              "flow cannot lead to a lidar, which has no pixels between its beams");
        }
    }
    size_t bytes = total_room(params);
    return bytes <= (size_t)service->options->capture_mb << 20 ||
           error_fail(err, ERROR_LIMIT_EXCEEDED,
                      "this capture needs %.1f MB, and the limit is %d MB (%s)",
                      (double)bytes / (1 << 20), service->options->capture_mb,
                      service->options->capture_name.text);
}

// With no other exact capture in memory one may go beyond a limit, or a large one could never
// start.
static bool has_room(const struct capture *capture)
{
    struct session *session = capture->session;
    const struct ledger *own = &session->replies, *all = own->parent;
    if (session->held_captures > 0 && own->used + capture->bytes > own->limit) {
        return false;
    }
    bool room = session->service->held_captures == 0 || ledger_fits(all, capture->bytes);
    session->service->short_of_replies |= !room && session->held_captures == 0;
    return room;
}

static void count_block(const struct capture *capture, int change)
{
    struct session *session = capture->session;
    enum task_class class = capture->views[0].task.class;
    // The frames of adaptive streams are paid for by the pool.
    if (class != TASK_ADAPTIVE) {
        (change > 0 ? ledger_charge : ledger_refund)(&session->replies, capture->bytes);
    }
    if (class == TASK_EXACT) {
        session->held_captures += change;
        session->service->held_captures += change;
    }
}

// A small capture may pass a large one, but not take the memory that the large one waits for.
static bool can_start(const struct task *task)
{
    const struct capture *capture = task->context;
    return !capture->unstarted || (has_room(capture) && has_room(capture->session->unstarted));
}

static void leave_unstarted(struct capture *capture)
{
    if (capture->unstarted) {
        DL_DELETE(capture->session->unstarted, capture);
        capture->unstarted = false;
    }
}

// The client can write to shared memory, so it gets no picture that a worker goes on to work from.
// Encoded ones are far smaller than their room.
static bool suits_sharing(const struct capture *capture)
{
    const struct output_format *format = &capture->views[0].task.job.format;
    unsigned unsuited = PASSES_SEEN;
    unsuited |= pass_is_in(format->passes, PASS_RGB_NOISY) ? 1u << PASS_RGB : 0;
    unsuited |= pass_is_in(format->passes, PASS_DEPTH_NOISY)
                    ? 1u << PASS_DEPTH | 1u << PASS_DISTANCE | 1u << PASS_INTENSITY
                    : 0;
    for (int pass = 0; pass < PASS_COUNT; pass++) {
        unsuited |= format->encodings[pass] == ENCODING_RAW ? 0 : 1u << pass;
    }
    for (size_t i = 0; i < capture->count; i++) {
        unsuited |= job_is_photo(&capture->views[i].task.job) ? PASSES_PICTURE : 0;
    }
    return capture->bytes >= LEAST_SHARED_BYTES && !(format->passes & unsuited) &&
           format->object_info == OBJECTS_NONE;
}

static bool prepare(struct task *task, struct error *err)
{
    struct capture *capture = task->context;
    if (capture->block) {
        return true;
    }
    leave_unstarted(capture);
    struct job_memory memory = {0};
    if (suits_sharing(capture) &&
        (capture->block =
             shared_buffers_take(capture->session->shared_buffers, capture->bytes, &memory))) {
        capture->place = BLOCK_SHARED;
    } else {
        capture->block = arena_take(&capture->session->service->frame_arena, capture->bytes);
    }
    if (!capture->block) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED,
                          "no free stretch of memory holds this capture (--reply-mb)");
    }
    count_block(capture, 1);
    size_t used = 0;
    for (int pass = 0; pass < PASS_COUNT; pass++) {
        for (size_t i = 0; i < capture->count; i++) {
            struct job *job = &capture->views[i].task.job;
            job->memory = memory;
            job->outputs[pass] = capture->block + used;
            used += pass_room(&job->format, pass, &job->camera, capture->batch_count > 0);
        }
        used = round_up(used, PASS_ALIGNMENT);
    }
    for (size_t i = 0; i < capture->count; i++) {
        struct job *job = &capture->views[i].task.job;
        job->film.offset = capture->block + used;
        used += job_is_photo(job) ? film_bytes(&job->camera) : 0;
    }
    return true;
}

void pool_target_release(struct pool_target *target)
{
    if (target && --target->holders == 0) {
        arena_give(target->arena, target->offset, target->bytes);
        free(target);
    }
}

void capture_drop_revisions(struct capture *capture)
{
    for (size_t i = 0; i < capture->count; i++) {
        revision_release(capture->views[i].revision);
        capture->views[i].revision = NULL;
    }
    revision_release(capture->flow_revision);
    capture->flow_revision = NULL;
}

void capture_release(struct capture *capture)
{
    if (!capture || --capture->holders > 0) {
        return;
    }
    struct session *session = capture->session;
    if (capture->block) {
        if (capture->place == BLOCK_IN_FRAMES) {
            arena_give(&session->service->frame_arena, capture->block, capture->bytes);
        } else if (capture->place == BLOCK_SHARED) {
            shared_buffers_give(session->shared_buffers, capture->block, capture->bytes);
        }
        count_block(capture, -1);
    }
    for (struct capture_view *view = capture->views; view < capture->views + capture->count;
         view++) {
        ledger_refund(&session->replies, view->objects_size + view->files_size);
        free(view->task.job.tables);
        free(view->truth);
        free(view->tier_choices);
    }
    for (int i = 0; i < JOB_TARGETS; i++) {
        pool_target_release(capture->targets[i]);
    }
    capture_drop_revisions(capture);
    free(capture);
    session_release(session);
}

// The caller must hold the capture.
static void withdraw(struct capture *capture)
{
    capture->finished = NULL;
    leave_unstarted(capture);
    if (scatter_queue_cancel(&capture->session->service->scatter_queue, &capture->waiter)) {
        capture->holders -= (long)capture->count;
        return;
    }
    for (size_t i = 0; i < capture->count; i++) {
        struct capture_view *view = &capture->views[i];
        capture->holders -= photo_withdraw(&view->photo) ||
                            scheduler_withdraw(&capture->session->service->scheduler, &view->task);
    }
}

void capture_abandon(struct capture *capture)
{
    if (capture) {
        withdraw(capture);
        capture_release(capture);
    }
}

static void on_ended(struct task *task, const struct report *report)
{
    struct capture *capture = task->context;
    struct capture_view *view = (struct capture_view *)task;
    struct scheduler *scheduler = &capture->session->service->scheduler;
    memcpy(view->passes, report->passes, sizeof view->passes);
    if (report->truth) {
        view->objects_size = report->objects_size;
        view->files_size = report->files_size;
        view->truth = memory_copy(report->truth, view->objects_size + view->files_size);
        ledger_charge(&capture->session->replies, view->objects_size + view->files_size);
    }
    memcpy(capture->target_seconds, report->target_seconds, sizeof capture->target_seconds);
    capture->seconds += report->seconds + view->photo.seconds;
    capture->session->service->shadow_maps += report->shadow_maps;
    capture->cold |= report->cold || view->photo.cold;
    service_fit_workers(capture->session->service);
    struct error gone;
    struct world *world =
        report->tiles_loaded > 0 ? worlds_find(capture->session, view->world, &gone) : NULL;
    if (world) {
        world_note_streaming(world, report->tiles_loaded, report->loaded_box);
    }
    bool failed = report->error.code != ERROR_NONE;
    void (*finished)(void *, const struct error *) = capture->finished;
    if (finished && (failed || --capture->unfinished == 0)) {
        withdraw(capture);
        finished(capture->context, failed ? &report->error : NULL);
    }
    capture_release(capture);
    scheduler_dispatch(scheduler);
}

static void describe_job(const struct capture *capture, const struct capture_params *params,
                         size_t index, struct job *job)
{
    const struct placed_camera *placed = &params->cameras[index];
    job->snapshot = capture->views[index].revision->snapshot;
    job->camera = placed->camera;
    job->format = params->format;
    uint64_t steps = params->batch ? batch_world_of(params, index)->steps : params->steps;
    job->format.noise.draw += steps * LIMIT_BATCH_VIEWS + index;
    noise_suit_lens(&job->format.noise, job->camera.lens.kind);
    noise_suit_rig(&job->format.noise, job->camera.baseline);
    job->most_truth_bytes =
        ((size_t)params->session->service->options->capture_mb << 20) / params->count;
    if (capture->flow_revision) {
        job->flow_snapshot = capture->flow_revision->snapshot;
        job->flow_camera = params->flow_cameras[index].camera;
    }
    size_t portals = 0;
    revision_portals(capture->views[index].revision, &portals);
    job->has_portals = portals > 0;
    if (job->has_portals || job->camera.lens.kind == LENS_LIDAR) {
        struct job_tables *tables = memory_zeroed(1, sizeof *tables);
        camera_move_beams(&job->camera, tables->elevations_deg);
        job_set_tables(job, tables);
    }
    job->terrain_bytes = (size_t)params->session->service->options->terrain_mb << 20;
    job->quality = quality_of(params, index);
    if (job_is_photo(job)) {
        job->film = (struct film_order){.picture = ++params->session->service->last_photo,
                                        .session = params->session->number};
    }
    const double carried[2][3] = {{placed->velocity.x, placed->velocity.y, placed->velocity.z},
                                  {placed->spin.x, placed->spin.y, placed->spin.z}};
    for (int i = 0; i < 3; i++) {
        job->quality.blur.velocity[i] += carried[0][i];
        job->quality.blur.spin[i] += carried[1][i];
    }
}

static void plan_portals(const struct capture_params *params, struct fixed_tiers fixed_tiers,
                         struct capture_view *view)
{
    struct job *job = &view->task.job;
    bool pictured = job->format.passes & PASSES_PICTURE;
    size_t count = 0;
    const struct portal_row *rows = revision_portals(view->revision, &count);
    job->fixed_tiers = fixed_tiers;
    job->shown_portal = params->shown_portal;
    if (params->shown_portal > 0) {
        job->tables->portal_tiers[params->shown_portal - 1] = params->shown_tier;
        return;
    }
    const bool reflects = pictured && !job_is_photo(job) && !view->revision->classic;
    job->reflection = reflectors_choose(view->revision->reflectors, &job->camera,
                                        reflects ? job->quality.reflections : 0);
    if (count > 0) {
        view->tier_choices = memory_zeroed(count, sizeof *view->tier_choices);
        tier_choices_reach(rows, count, &job->camera, fixed_tiers, view->tier_choices);
    }
    for (size_t i = 0; i < count; i++) {
        job->tables->portal_tiers[i] = view->tier_choices[i].tier;
        view->tier_choices[i].captured = pictured && view->tier_choices[i].tier != TIER_OFF;
    }
}

// Joins the queue once every revision has its scatters.
static void submit(struct capture *capture)
{
    struct service *service = capture->session->service;
    for (size_t i = 0; i <= capture->count; i++) {
        struct revision *revision =
            i < capture->count ? capture->views[i].revision : capture->flow_revision;
        if (revision &&
            scatter_queue_wait(&service->scatter_queue, revision->generation, &capture->waiter)) {
            return;
        }
    }
    for (size_t i = 0; i < capture->count; i++) {
        struct capture_view *view = &capture->views[i];
        if (job_is_photo(&view->task.job)) {
            photo_submit(&view->photo, &service->scheduler, &view->task);
        } else {
            scheduler_submit(&service->scheduler, &view->task);
        }
    }
}

static void on_generated(struct waiter *waiter)
{
    struct capture *capture = waiter->context;
    submit(capture);
    scheduler_dispatch(&capture->session->service->scheduler);
}

struct capture *capture_start(const struct capture_params *params)
{
    static const struct task_events events = {
        .can_start = can_start, .prepare = prepare, .ended = on_ended};
    struct session *session = params->session;
    struct capture *capture =
        memory_zeroed(1, sizeof *capture + params->count * sizeof *capture->views);
    capture->session = session_hold(session);
    capture->finished = params->finished;
    capture->context = params->context;
    capture->holders = 1 + (long)params->count; // The caller, and each task.
    capture->batch_count = params->batch_count;
    if (params->format.passes & PASSES_FLOW) {
        capture->flow_revision = state_hold_revision(&params->flow_state);
    }
    capture->bytes = total_room(params);
    capture->count = capture->unfinished = params->count;
    if (params->class == TASK_EXACT) {
        capture->unstarted = true;
        DL_APPEND(session->unstarted, capture);
    }
    for (size_t i = 0; i < params->count; i++) {
        struct capture_view *view = &capture->views[i];
        struct task *task = &view->task;
        struct state state = capture_state(params, i);
        view->world = params->batch ? batch_world_of(params, i)->number : params->world;
        view->revision = state_hold_revision(&state);
        const struct quality_change world = state_quality(&state);
        capture->fixed_tiers = capture_fixed_tiers(&world, &params->quality);
        describe_job(capture, params, i, &task->job);
        plan_portals(params, capture->fixed_tiers, view);
        task->scene_size = revision_size(view->revision);
        task->class = params->class;
        task->account = &session->account;
        task->events = &events;
        task->context = capture;
    }
    capture->waiter = (struct waiter){.ready = on_generated, .context = capture};
    submit(capture);
    return capture;
}
