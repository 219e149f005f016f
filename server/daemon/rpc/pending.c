#include "daemon/rpc/pending.h"

#include <utlist.h>

#include "core/base/clock.h"
#include "daemon/rpc/methods.h"
#include "daemon/rpc/queue.h"

struct pending_capture {
    struct client *client;
    struct capture *capture;
    uint64_t id;
    bool has_id;
    struct pending_terms terms;
    double arrived;
    uv_timer_t deadline;
    struct pending_capture *prev, *next;
};

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

static void drop(struct pending_capture *pending)
{
    DL_DELETE(pending->client->captures, pending);
    pending->client->session->capture_count--;
    capture_abandon(pending->capture);
    uv_close((uv_handle_t *)&pending->deadline, on_closed);
}

void pending_drop_all(struct client *client)
{
    while (client->captures) {
        drop(client->captures);
    }
}

static void on_finished(void *context, const struct error *err)
{
    struct pending_capture *pending = context;
    struct session *session = pending->client->session;
    if (pending->has_id && err) {
        message_send_error(session, "id", pending->id, err);
    } else if (pending->has_id) {
        struct message *message = message_with_result("id", pending->id);
        capture_describe(pending->capture,
                         pending->terms.with_name_table ? &pending->terms.name_table : NULL,
                         message);
        json_close_object(&message->json);
        message_send(session, message);
    }
    if (!err) {
        session_count_capture(session, pending->arrived);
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
    miss_deadline(pending->terms.deadline_s, &err);
    on_finished(pending, &err);
}

bool pending_read_terms(struct request *request, struct pending_terms *terms)
{
    struct error *err = &request->error;
    double deadline_s = INFINITY, name_table[2] = {0};
    if (!json_number(request->params, "deadline_s", 0, LIMIT_DEADLINE, &deadline_s, err) ||
        !json_numbers(request->params, "roster", 2, 0, JSON_MAX_WHOLE, name_table, err)) {
        return false;
    }
    *terms = (struct pending_terms){
        .deadline_s = deadline_s,
        .with_name_table = json_get(request->params, "roster"),
        .name_table = {.epoch = (uint64_t)name_table[0], .size = (uint64_t)name_table[1]}};
    return request->arrived + deadline_s > clock_now() || miss_deadline(deadline_s, err);
}

void pending_start(struct request *request, struct capture_params *params,
                   const struct pending_terms *terms)
{
    struct session *session = request->session;
    struct pending_capture *pending = memory_zeroed(1, sizeof *pending);
    *pending = (struct pending_capture){.client = request->client,
                                        .id = request->id,
                                        .has_id = request->has_id,
                                        .terms = *terms,
                                        .arrived = request->arrived};
    uv_timer_init(session->service->loop, &pending->deadline);
    pending->deadline.data = params->context = pending;
    params->finished = on_finished;
    if (isfinite(terms->deadline_s)) {
        double left = fmax(request->arrived + terms->deadline_s - clock_now(), 0);
        uv_update_time(session->service->loop);
        uv_timer_start(&pending->deadline, on_deadline, (uint64_t)ceil(left * 1000), 0);
    }
    DL_APPEND(request->client->captures, pending);
    session->capture_count++;
    pending->capture = capture_start(params);
    request->answered_elsewhere = true;
    scheduler_dispatch(&session->service->scheduler);
}

bool handle_cancel(struct request *request)
{
    uint64_t id = 0;
    if (!json_serial(request->params, "id", &id, &request->error)) {
        return false;
    }
    struct pending_capture *pending = request->client->captures;
    while (pending && !(pending->has_id && pending->id == id)) {
        pending = pending->next;
    }
    json_put_bool(request->result, "cancelled", pending || queue_cancel(request->client, id));
    if (pending) {
        struct error err;
        error_set(&err, ERROR_CANCELLED, "the capture was cancelled");
        on_finished(pending, &err);
    }
    return true;
}
