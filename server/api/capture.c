#include "api/capture.h"

#include <utlist.h>

#include "api/describe.h"
#include "base/words.h"

enum { PASS_ALIGNMENT = 64 };

static size_t pass_room(const struct output_format *format, enum pass pass,
                        const struct camera *camera)
{
    return round_up(output_capacity(format, pass, camera), PASS_ALIGNMENT);
}

static size_t total_room(const struct capture_params *params)
{
    size_t bytes = 0;
    for (size_t i = 0; i < params->count; i++) {
        for (int pass = 0; pass < PASS_COUNT; pass++) {
            bytes += pass_room(&params->format, pass, &params->cameras[i]);
        }
    }
    return bytes;
}

static struct quality quality_of(const struct capture_params *params)
{
    return quality_combine(&params->world->quality, &params->quality, ~params->forbidden_effects);
}

bool capture_check(const struct capture_params *params, struct error *err)
{
    const struct service *service = params->session->service;
    struct quality quality = quality_of(params);
    bool costly = (params->format.passes >> PASS_RGB & 1) && quality_cost(&quality) > 1;
    int longest = service->scheduler.pool.device.longest_side;
    for (const struct camera *camera = params->cameras; camera < params->cameras + params->count;
         camera++) {
        if (costly && camera->width * camera->height > LIMIT_EFFECT_PIXELS) {
            return error_fail(err, ERROR_LIMIT_EXCEEDED,
                              "with these effects a picture has at most %d pixels, not %dx%d",
                              LIMIT_EFFECT_PIXELS, camera->width, camera->height);
        }
        if (MAX(camera->width, camera->height) > longest) {
            return error_fail(err, ERROR_LIMIT_EXCEEDED,
                              "%dx%d is beyond this device's limit of %d pixels a side",
                              camera->width, camera->height, longest);
        }
    }
    if (!revision_affordable(params->world, err)) {
        return false;
    }
    size_t bytes = total_room(params);
    return bytes <= (size_t)service->options->capture_mb << 20 ||
           error_fail(err, ERROR_LIMIT_EXCEEDED,
                      "this capture needs %.1f MB, and the limit is %d MB (--capture-mb)",
                      (double)bytes / (1 << 20), service->options->capture_mb);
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

static bool prepare(struct task *task, struct error *err)
{
    struct capture *capture = task->context;
    if (capture->block) {
        return true;
    }
    leave_unstarted(capture);
    capture->block = arena_take(&capture->session->service->frame_arena, capture->bytes);
    if (!capture->block) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED,
                          "no free stretch of memory holds this capture (--reply-mb)");
    }
    count_block(capture, 1);
    uint64_t offset = capture->block;
    for (size_t i = 0; i < capture->count; i++) {
        struct job *job = &capture->views[i].task.job;
        for (int pass = 0; pass < PASS_COUNT; pass++) {
            job->outputs[pass] = offset;
            offset += pass_room(&job->format, pass, &job->camera);
        }
    }
    return true;
}

void capture_release(struct capture *capture)
{
    if (!capture || --capture->holders > 0) {
        return;
    }
    struct session *session = capture->session;
    if (capture->block) {
        arena_give(&session->service->frame_arena, capture->block, capture->bytes);
        count_block(capture, -1);
    }
    revision_release(capture->revision);
    free(capture);
    session_release(session);
}

// The caller must hold the capture.
static void withdraw(struct capture *capture)
{
    capture->finished = NULL;
    leave_unstarted(capture);
    for (size_t i = 0; i < capture->count; i++) {
        capture->holders -=
            scheduler_withdraw(&capture->session->service->scheduler, &capture->views[i].task);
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
    memcpy(view->sizes, report->sizes, sizeof view->sizes);
    capture->seconds += report->seconds;
    capture->session->service->shadow_maps += report->shadow_maps;
    capture->cold |= report->cold;
    bool failed = report->error.code != ERROR_NONE;
    void (*finished)(void *, const struct error *) = capture->finished;
    if (finished && (failed || --capture->unfinished == 0)) {
        withdraw(capture);
        finished(capture->context, failed ? &report->error : NULL);
    }
    capture_release(capture);
    scheduler_dispatch(scheduler);
}

struct capture *capture_start(const struct capture_params *params)
{
    static const struct task_events events = {can_start, prepare, on_ended};
    struct session *session = params->session;
    struct capture *capture =
        memory_zeroed(1, sizeof *capture + params->count * sizeof *capture->views);
    capture->session = session_hold(session);
    capture->finished = params->finished;
    capture->context = params->context;
    capture->holders = 1 + (long)params->count; // The caller, and each task.
    capture->revision = revision_hold(params->world);
    capture->bytes = total_room(params);
    capture->count = capture->unfinished = params->count;
    struct quality quality = quality_of(params);
    if (params->class == TASK_EXACT) {
        capture->unstarted = true;
        DL_APPEND(session->unstarted, capture);
    }
    for (size_t i = 0; i < params->count; i++) {
        capture->views[i].task = (struct task){
            .job = {.snapshot = capture->revision->snapshot,
                    .camera = params->cameras[i],
                    .quality = quality,
                    .format = params->format},
            .class = params->class,
            .account = &session->account,
            .events = &events,
            .context = capture,
        };
        scheduler_submit(&session->service->scheduler, &capture->views[i].task);
    }
    return capture;
}

static void describe_pass(const struct capture *capture, const struct capture_view *view,
                          enum pass pass, struct message *message)
{
    const struct job *job = &view->task.job;
    struct json_writer *json = &message->json;
    bool colored = pass_pixel_bytes(pass) == 3;
    json_open_object(json, words_at(PASS_NAMES, pass).text);
    message_attach(message, arena_at(&capture->session->service->frame_arena, job->outputs[pass]),
                   MIN(view->sizes[pass], output_capacity(&job->format, pass, &job->camera)));
    json_put_text(json, "dtype", colored ? "uint8" : pass == PASS_DEPTH ? "float32" : "uint32");
    json_put_numbers(json, "shape", (double[]){job->camera.height, job->camera.width, 3},
                     colored ? 3 : 2);
    json_put_text(json, "encoding", words_at(ENCODING_NAMES, job->format.encodings[pass]).text);
    if (pass == PASS_DEPTH && job->format.encodings[pass] == ENCODING_PNG) {
        json_put_number(json, "depth_unit", job->format.depth_unit);
    }
    json_close_object(json);
}

static void describe_roster(const struct revision *revision, struct roster_mark *mark,
                            struct message *message)
{
    const struct roster *roster = revision->roster;
    size_t end = revision->roster_size;
    size_t start = mark->epoch == roster->epoch ? MIN(mark->size, end) : 0;
    // A copy, since the log moves as it grows.
    message->owned = memory_copy(roster->text.items + start, end - start);
    message->charge = end - start;
    json_open_object(&message->json, "roster");
    json_put_number(&message->json, "epoch", (double)roster->epoch);
    json_put_number(&message->json, "start", (double)start);
    message_attach(message, message->owned, end - start);
    json_close_object(&message->json);
    *mark = (struct roster_mark){roster->epoch, end};
}

void capture_describe(struct capture *capture, struct roster_mark *roster, struct message *message)
{
    struct json_writer *json = &message->json;
    json_put_number(json, "revision", (double)capture->revision->number);
    json_put_number(json, "time", capture->revision->time);
    json_open_list(json, "frames");
    for (const struct capture_view *view = capture->views; view < capture->views + capture->count;
         view++) {
        json_open_object(json, NULL);
        describe_camera(json, "camera", &view->task.job.camera);
        json_open_object(json, "passes");
        for (int pass = 0; pass < PASS_COUNT; pass++) {
            if (view->task.job.format.passes >> pass & 1) {
                describe_pass(capture, view, pass, message);
            }
        }
        json_close_object(json);
        json_close_object(json);
    }
    json_close_list(json);
    if (roster) {
        describe_roster(capture->revision, roster, message);
    }
    revision_release(capture->revision);
    capture->revision = NULL;
    capture->holders++;
    message->capture = capture;
}
