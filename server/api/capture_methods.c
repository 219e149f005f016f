// Exact captures that a client is waiting for: their replies, deadlines and cancellation.
#include <utlist.h>

#include "api/capture.h"
#include "api/methods.h"
#include "api/read_camera.h"
#include "api/read_format.h"
#include "api/read_quality.h"
#include "base/clock.h"

struct pending_capture {
    struct session *session;
    struct capture *capture;
    uint64_t id;
    bool has_id, with_roster;
    struct roster_mark roster;
    double arrived, deadline_s;
    uv_timer_t deadline;
    struct pending_capture *prev, *next;
};

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

static void drop(struct pending_capture *pending)
{
    DL_DELETE(pending->session->captures, pending);
    pending->session->capture_count--;
    capture_abandon(pending->capture);
    uv_close((uv_handle_t *)&pending->deadline, on_closed);
}

void captures_drop_all(struct session *session)
{
    while (session->captures) {
        drop(session->captures);
    }
}

static void on_finished(void *context, const struct error *err)
{
    struct pending_capture *pending = context;
    struct session *session = pending->session;
    struct service *service = session->service;
    if (pending->has_id && err) {
        message_send_error(session, "id", pending->id, err);
    } else if (pending->has_id) {
        struct message *message = message_with_result("id", pending->id);
        capture_describe(pending->capture, pending->with_roster ? &pending->roster : NULL, message);
        json_close_object(&message->json);
        message_send(session, message);
    }
    if (!err) {
        service->latencies[service->captures++ % LATENCY_SAMPLES] = clock_now() - pending->arrived;
        session->captures_done++;
    }
    drop(pending);
    session_advance(session);
}

static bool miss_deadline(double seconds, struct error *err)
{
    return error_fail(err, ERROR_DEADLINE_EXCEEDED,
                      "the capture was not done within its deadline of %g s", seconds);
}

static void on_deadline(uv_timer_t *timer)
{
    struct pending_capture *pending = timer->data;
    struct error err;
    miss_deadline(pending->deadline_s, &err);
    on_finished(pending, &err);
}

static bool read_cameras(struct request *request, struct capture_params *params)
{
    struct error *err = &request->error;
    const cJSON *list = NULL, *item;
    if (!json_list(request->params, "cameras", LIMIT_VIEWS, &list, err)) {
        return false;
    }
    int count = cJSON_GetArraySize(list);
    struct camera *cameras = request_make_state(request, (size_t)count * sizeof *cameras, NULL);
    params->cameras = cameras;
    cJSON_ArrayForEach (item, list) {
        if (!read_camera_or_name(item, request->world, &cameras[params->count], err)) {
            if (count > 1) {
                error_prefix(err, "cameras[%zu]", params->count);
            }
            return false;
        }
        params->count++;
    }
    return count > 0 || json_invalid(err, "'cameras' must hold at least one camera");
}

bool handle_capture(struct request *request)
{
    struct session *session = request->session;
    struct error *err = &request->error;
    struct capture_params params = {
        .session = session, .world = request->world, .class = TASK_EXACT, .finished = on_finished};
    double deadline_s = INFINITY, roster[2] = {0};
    if (!read_cameras(request, &params) || !read_format(request->params, &params.format, err) ||
        !read_quality(request->params, &params.quality, err) ||
        !json_number(request->params, "deadline_s", 0, LIMIT_DEADLINE, &deadline_s, err) ||
        !json_numbers(request->params, "roster", 2, 0, JSON_MAX_WHOLE, roster, err) ||
        !capture_check(&params, err)) {
        return false;
    }
    double left = request->arrived + deadline_s - clock_now();
    if (left <= 0) {
        return miss_deadline(deadline_s, err);
    }
    struct pending_capture *pending = memory_zeroed(1, sizeof *pending);
    *pending = (struct pending_capture){.session = session,
                                        .id = request->id,
                                        .has_id = request->has_id,
                                        .with_roster = json_get(request->params, "roster"),
                                        .roster = {(uint64_t)roster[0], (uint64_t)roster[1]},
                                        .arrived = request->arrived,
                                        .deadline_s = deadline_s};
    uv_timer_init(session->service->loop, &pending->deadline);
    pending->deadline.data = params.context = pending;
    if (isfinite(left)) {
        uv_update_time(session->service->loop);
        uv_timer_start(&pending->deadline, on_deadline, (uint64_t)ceil(left * 1000), 0);
    }
    DL_APPEND(session->captures, pending);
    session->capture_count++;
    pending->capture = capture_start(&params);
    request->answered_elsewhere = true;
    scheduler_dispatch(&session->service->scheduler);
    return true;
}

bool handle_cancel(struct request *request)
{
    uint64_t id = 0;
    if (!json_serial(request->params, "id", &id, &request->error)) {
        return false;
    }
    struct pending_capture *pending = request->session->captures;
    while (pending && !(pending->has_id && pending->id == id)) {
        pending = pending->next;
    }
    json_put_bool(request->result, "cancelled",
                  pending || session_cancel_waiting(request->session, id));
    if (pending) {
        struct error err;
        error_set(&err, ERROR_CANCELLED, "the capture was cancelled");
        on_finished(pending, &err);
    }
    return true;
}
