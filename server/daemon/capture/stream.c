#include "daemon/capture/stream.h"

#include <assert.h>
#include <utlist.h>

#include "core/base/clock.h"
#include "core/base/words.h"
#include "core/json/read.h"
#include "daemon/session/worlds.h"

#define STREAM_SHARE 0.6    // Of the workers' time; the rest is always there for exact captures.
#define STREAM_CAPACITY 0.9 // Of one worker, for one stream.
#define SMOOTHING 0.1
#define IDLE_LOOK_S 0.5 // How often a stream that is off checks that its world is still there.

enum { MOST_PROBES = 4, COLD_FRAMES_IGNORED = 3 };

struct fixed_streams {
    double load;
    int count;
    bool any_long;
};

static struct fixed_streams survey(const struct service *service)
{
    struct fixed_streams fixed = {0};
    const struct session *session;
    const struct stream *stream;
    DL_FOREACH (service->sessions, session) {
        DL_FOREACH (session->streams, stream) {
            fixed.load += stream->cost / stream->interval;
            fixed.count += !stream->adaptive;
            fixed.any_long |= stream->cost > FAIR_SHORT_S;
        }
    }
    return fixed;
}

static double stream_capacity(const struct service *service)
{
    const struct pool *pool = &service->scheduler.pool;
    return STREAM_SHARE * (pool->device.software ? MIN(pool->general, service->cores) : 1);
}

static void on_tier_timer(uv_timer_t *timer)
{
    streams_rebalance(timer->data);
}

static uint64_t milliseconds_until(double time)
{
    return (uint64_t)ceil(fmax(time - clock_now(), 0) * 1000);
}

void streams_rebalance(struct service *service)
{
    struct fixed_streams fixed = survey(service);
    struct pool *pool = &service->scheduler.pool;
    pool_want_lanes(pool, MAX(fixed.count + fixed.any_long, 1));
    service->tiers.capacity = stream_capacity(service) - fixed.load;
    if (service->tiers.views.count > 0) {
        double next = tiers_tick(&service->tiers, clock_now());
        uv_update_time(service->loop);
        uv_timer_start(&service->tier_timer, on_tier_timer, milliseconds_until(next), 0);
    }
}

static void on_closed(uv_handle_t *handle)
{
    struct stream *stream = handle->data;
    free(stream->camera_name);
    free(stream);
}

void stream_end(struct stream *stream, const struct error *reason)
{
    struct session *session = stream->session;
    assert(stream != session->streams || stream->next || stream->prev == stream);
    DL_DELETE(session->streams, stream);
    session->stream_count--;
    capture_abandon(stream->frame);
    stream->frame = NULL;
    stream->owed = false;
    uv_close((uv_handle_t *)&stream->timer, on_closed);
    tiers_unregister(&session->service->tiers, &stream->view, clock_now());
    stream_portals_prune(stream, NULL);
    streams_rebalance(session->service);
    if (stream->on_admission) {
        stream->on_admission(stream->context, reason);
    } else if (reason) {
        message_send_error(session, "stream", stream->number, reason);
    }
}

void streams_end_all(struct session *session, const struct error *reason)
{
    while (session->streams) {
        stream_end(session->streams, reason);
    }
}

static bool follow_camera(struct stream *stream, const struct mounted_camera *mounted,
                          struct error *err)
{
    const struct camera *camera = &mounted->camera, *last = &stream->camera.camera;
    bool resized = camera->width != last->width || camera->height != last->height;
    if (resized && !stream->adaptive) {
        return json_invalid(err,
                            "a fixed stream keeps its size of %dx%d, but the camera's is %dx%d",
                            last->width, last->height, camera->width, camera->height);
    }
    stream->camera = *mounted;
    stream->view.width = camera->width;
    stream->view.height = camera->height;
    if (resized) {
        tiers_evaluate(&stream->session->service->tiers, clock_now());
    }
    return true;
}

static struct world *find_subject(struct stream *stream, struct error *err)
{
    struct world *world = worlds_find(stream->session, stream->world, err);
    if (world && stream->camera_name) {
        const struct mounted_camera *camera =
            state_find_camera(&(struct state){.world = world}, stream->camera_name, err);
        return camera && follow_camera(stream, camera, err) ? world : NULL;
    }
    return world;
}

static struct tier_grant current_grant(const struct stream *stream)
{
    if (!stream->adaptive) {
        return (struct tier_grant){.width = stream->view.width,
                                   .height = stream->view.height,
                                   .interval = stream->interval,
                                   .bytes = 0};
    }
    return tier_grant(&stream->session->service->tiers.settings, &stream->view, stream->view.tier);
}

static void on_frame(void *context, const struct error *err);

static bool has_news(struct stream *stream, const struct capture_params *params)
{
    const struct world *world = params->state.world;
    const struct quality_change own = world_quality(world);
    struct quality quality = quality_combine(&own, &params->quality, ~params->forbidden_effects);
    // A portal's picture may be behind the world, and has yet to catch up.
    bool lagging = false;
    for (int i = 0; i < JOB_TARGETS; i++) {
        const struct stream_portal *portal = stream->portals[i];
        lagging |= portal && portal->tier_choice.tier != TIER_OFF &&
                   !portal->tier_choice.captured && (params->format.passes & PASSES_PICTURE);
    }
    return change_detector_poll(&stream->detector, world, &params->cameras->camera,
                                params->format.passes & PASSES_PICTURE ? &quality : NULL,
                                params->forbidden_effects) ||
           lagging;
}

// The caller dispatches.
static bool begin_frame(struct stream *stream, struct world *world, struct error *err)
{
    struct tier_grant grant = current_grant(stream);
    struct placed_camera placed;
    struct capture_params params = {
        .session = stream->session,
        .world = stream->world,
        .state.world = world,
        .cameras = &placed,
        .count = 1,
        .format = stream->format,
        .quality = stream->quality,
        .forbidden_effects =
            stream->adaptive
                ? ~stream->session->service->tiers.settings.profiles[stream->view.tier].effects
                : 0,
        .class = stream->on_admission ? TASK_EXACT
                 : stream->adaptive   ? TASK_ADAPTIVE
                                      : TASK_RESERVED,
        .finished = on_frame,
        .context = stream,
    };
    params.format.noise.draw = stream->sequence;
    if (!state_place_camera(&params.state, &stream->camera, &placed, err)) {
        return false;
    }
    camera_resize(&placed.camera, grant.width, grant.height);
    if (stream->on_change && !stream->on_admission && !has_news(stream, &params)) {
        stream->owed = false;
        return true;
    }
    if (!capture_check(&params, err)) {
        return false;
    }
    capture_release(stream->frame);
    struct capture *frame = stream->frame = capture_start(&params);
    stream->frame_tier = stream->view.tier;
    stream->frame_began = clock_now();
    stream->owed = false;
    if (stream->adaptive && frame->views[0].tier_choices) {
        frame->holders++; // Planning evaluates the tiers, which may turn the stream off.
        stream_portals_plan(stream, frame);
        capture_release(frame);
    }
    return true;
}

static bool can_render(const struct stream *stream)
{
    return stream->owed && !stream->frame && !session_is_congested(stream->session) &&
           stream->unacknowledged < stream->window && current_grant(stream).width > 0;
}

static void proceed(struct stream *stream)
{
    struct service *service = stream->session->service;
    struct error err;
    struct world *world = find_subject(stream, &err);
    stream_portals_prune(stream, stream->view.tier == TIER_OFF ? NULL : world);
    if (!world || (can_render(stream) && !begin_frame(stream, world, &err))) {
        stream_end(stream, &err);
    }
    scheduler_dispatch(&service->scheduler);
}

static void on_due(uv_timer_t *timer);

static void wake_at(struct stream *stream, double time)
{
    uv_update_time(stream->session->service->loop);
    uv_timer_start(&stream->timer, on_due, milliseconds_until(time), 0);
}

// A frame that could not start on time is owed until the next one falls due.
static void on_due(uv_timer_t *timer)
{
    struct stream *stream = timer->data;
    double now = clock_now(), interval = current_grant(stream).interval;
    if (isinf(interval)) {
        stream->owed = false;
        stream->due = now;
        wake_at(stream, now + IDLE_LOOK_S);
    } else {
        double missed = floor(fmax(now - stream->due, 0) / interval);
        stream->dropped += (uint64_t)missed + stream->owed;
        stream->owed = true;
        stream->due += (missed + 1) * interval;
        wake_at(stream, stream->due);
    }
    proceed(stream);
}

struct stream *stream_find(const struct session *session, uint64_t number)
{
    struct stream *stream = session->streams;
    while (stream && stream->number != number) {
        stream = stream->next;
    }
    return stream;
}

void stream_start(struct stream *stream)
{
    stream->due = clock_now();
    wake_at(stream, stream->due);
}

static bool check_cost(const struct stream *stream, double seconds, struct error *err)
{
    const struct service *service = stream->session->service;
    double room = fmin(stream_capacity(service) - survey(service).load, STREAM_CAPACITY);
    return seconds / stream->interval <= room ||
           error_fail(err, ERROR_BUDGET_EXCEEDED,
                      "a frame takes %.1f ms, so there is room for %.1f frames a second, not %g; "
                      "ask for fewer or smaller frames, or for an adaptive stream",
                      seconds * 1000, fmax(room, 0) / seconds, 1 / stream->interval);
}

static bool begin_probe(struct stream *stream, struct error *err)
{
    struct world *world = find_subject(stream, err);
    return world && begin_frame(stream, world, err);
}

// A fixed stream is admitted on what its frames really cost. A slow first one proves nothing.
static void on_probe(struct stream *stream)
{
    struct capture *probe = stream->frame;
    struct error err;
    double seconds = probe->seconds;
    bool fits = check_cost(stream, seconds, &err);
    stream->probes += probe->cold ? 1 : MOST_PROBES / 2;
    if (stream->probes < MOST_PROBES && (probe->cold || !fits)) {
        if (!begin_probe(stream, &err)) {
            stream_end(stream, &err);
        }
    } else if (fits) {
        stream_admission_fn *on_admission = stream->on_admission;
        stream->on_admission = NULL;
        stream->cost = seconds;
        capture_release(stream->frame);
        stream->frame = NULL;
        streams_rebalance(stream->session->service);
        on_admission(stream->context, NULL);
    } else {
        stream_end(stream, &err);
    }
}

static void push_frame(struct stream *stream)
{
    struct message *message = message_with_result("stream", stream->number);
    bool with_name_table =
        (stream->format.passes & (1u << PASS_INSTANCE | 1u << PASS_SEEN_INSTANCE)) ||
        stream->format.object_info != OBJECTS_NONE;
    capture_describe(stream->frame, with_name_table ? &stream->name_table : NULL, message);
    json_put_number(&message->json, "sequence", (double)stream->sequence++);
    json_put_text(&message->json, "tier",
                  stream->adaptive ? words_at(TIER_NAMES, stream->frame_tier).text : NULL);
    json_put_number(&message->json, "dropped", (double)stream->dropped);
    json_close_object(&message->json);
    stream->unacknowledged++;
    message_send(stream->session, message);
}

static void measure_frame(struct stream *stream)
{
    struct service *service = stream->session->service;
    const struct capture *frame = stream->frame;
    stream->cold_frames = frame->cold ? MIN(stream->cold_frames, COLD_FRAMES_IGNORED) + 1 : 0;
    bool typical = !frame->cold || stream->cold_frames > COLD_FRAMES_IGNORED;
    if (stream->adaptive) {
        double waited = fmax(clock_now() - stream->frame_began - frame->seconds, 0);
        double own = fmax(frame->seconds - stream_portals_measure(stream, frame, typical),
                          frame->seconds / 10);
        tiers_rendered(
            &service->tiers, &stream->view,
            &(struct tier_frame){
                .tier = stream->frame_tier, .seconds = own, .waited = waited, .typical = typical});
    } else if (typical) {
        stream->cost += SMOOTHING * (frame->seconds - stream->cost);
    }
}

static void on_frame(void *context, const struct error *err)
{
    struct stream *stream = context;
    if (err) {
        stream_end(stream, err);
    } else if (stream->on_admission) {
        on_probe(stream);
    } else {
        push_frame(stream);
        measure_frame(stream);
    }
}

void stream_acknowledge(struct stream *stream)
{
    stream->unacknowledged = MAX(stream->unacknowledged - 1, 0);
    if (stream->owed) {
        proceed(stream);
    }
}

void streams_proceed(struct session *session)
{
    bool released = false;
    struct stream *stream, *next;
    DL_FOREACH_SAFE (session->streams, stream, next) {
        // Its task holds a frame while it is drawn, and its message while it is sent.
        if (stream->frame && stream->frame->holders == 1) {
            capture_release(stream->frame);
            stream->frame = NULL;
            released = true;
        }
        if (can_render(stream)) {
            proceed(stream);
        }
    }
    if (released) {
        scheduler_dispatch(&session->service->scheduler);
    }
}

static double pixel_bytes(const struct output_format *format, const struct camera *camera)
{
    double bytes = 0;
    for (int pass = 0; pass < PASS_COUNT; pass++) {
        bytes += (double)output_capacity(format, pass, camera);
    }
    return bytes / camera->width / camera->height;
}

static bool join_tiers(struct stream *stream, struct error *err)
{
    struct service *service = stream->session->service;
    streams_rebalance(service);
    tiers_register(&service->tiers, &stream->view, clock_now());
    if (stream->view.starved) {
        return error_fail(err, ERROR_BUDGET_EXCEEDED,
                          "the pool of render targets (%.4g MB) has no room for another stream",
                          (double)service->tiers.settings.pool_bytes / (1 << 20));
    }
    streams_rebalance(service);
    return true;
}

struct stream *stream_open(const struct stream_params *params, struct error *err)
{
    struct session *session = params->session;
    if (session->stream_count >= LIMIT_SESSION_STREAMS) {
        error_set(err, ERROR_LIMIT_EXCEEDED, "a session has at most %d streams",
                  LIMIT_SESSION_STREAMS);
        return NULL;
    }
    const struct camera *camera = &params->camera.camera;
    struct stream *stream = memory_zeroed(1, sizeof *stream);
    *stream = (struct stream){
        .session = session,
        .number = ++session->service->last_stream,
        .world = params->world,
        .camera_name = memory_copy_text(params->camera_name),
        .camera = params->camera,
        .format = params->format,
        .quality = params->options.quality,
        .interval = 1 / params->options.fps,
        .window = params->options.window,
        .adaptive = params->options.adaptive,
        .on_change = params->options.on_change,
        .view = {.owner = session->number,
                 .inputs = params->options.inputs,
                 .width = camera->width,
                 .height = camera->height,
                 .interval = 1 / params->options.fps,
                 .pixel_bytes = pixel_bytes(&params->format, camera)},
        .on_admission = params->options.adaptive ? NULL : params->on_admission,
        .context = params->context,
    };
    uv_timer_init(session->service->loop, &stream->timer);
    stream->timer.data = stream;
    DL_APPEND(session->streams, stream);
    session->stream_count++;
    if (!(stream->adaptive ? join_tiers(stream, err) : begin_probe(stream, err))) {
        stream->on_admission = NULL;
        stream_end(stream, NULL);
        return NULL;
    }
    return stream;
}

bool stream_change(struct stream *stream, const struct mounted_camera *camera,
                   const char *camera_name, const struct tier_inputs *inputs, struct error *err)
{
    if (camera) {
        if (!follow_camera(stream, camera, err)) {
            return false;
        }
        free(stream->camera_name);
        stream->camera_name = memory_copy_text(camera_name);
    }
    stream->view.inputs = *inputs;
    return true;
}
