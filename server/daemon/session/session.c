#include "daemon/session/session.h"

#include <inttypes.h>
#include <utlist.h>

#include "core/base/clock.h"
#include "core/base/log.h"
#include "daemon/capture/stream.h"
#include "daemon/rpc/methods.h"
#include "daemon/rpc/states.h"
#include "daemon/session/worlds.h"
#include "daemon/session/shared_buffers.h"

// Reading goes on this far past a request that waits, so that a cancel or a hang-up is still seen.
enum { READ_AHEAD_REQUESTS = 256, READ_AHEAD_BYTES = 16 << 20 };

// A frame this small is let in even when memory is full, or nothing could be freed.
enum { ALWAYS_ALLOWED_BYTES = 1 << 20, KEPT_OF_REFUSED_BYTES = 32 << 10 };

struct session *session_hold(struct session *session)
{
    session->holders++;
    return session;
}

// An open session holds itself, and lets go only in a later turn of the loop than its closing.
void session_release(struct session *session)
{
    if (--session->holders == 0) {
        shared_buffers_destroy(session->shared_buffers);
        free(session->name);
        free(session);
    }
}

bool session_is_congested(const struct session *session)
{
    return session->unsent > 0 && !ledger_fits(&session->replies, 0);
}

bool session_is_idle(const struct session *session)
{
    return !session->requests && !session->captures && session->unsent == 0 &&
           (!session->dialect || session->dialect->is_idle(session));
}

static void unlink_request(struct session *session, struct request *request)
{
    DL_DELETE(session->requests, request);
    session->request_count--;
    session->request_bytes -= request->frame.size;
}

static void fail_waiting(struct request *request, enum error_code code, const char *why)
{
    error_set(&request->error, code, "%s", why);
    unlink_request(request->session, request);
    request_answer(request);
}

static bool must_wait(const struct session *session, const struct request *request)
{
    return request->busy || session_is_congested(session) ||
           (request_is_capture(request) &&
            session->capture_count >= (size_t)session->service->options->queue_length);
}

static void on_deadline(uv_timer_t *timer)
{
    struct session *session = timer->data;
    struct request *request, *next;
    DL_FOREACH_SAFE (session->requests, request, next) {
        if (request_deadline(request) <= clock_now()) {
            fail_waiting(request, ERROR_DEADLINE_EXCEEDED,
                         "the capture's deadline passed while it waited for earlier requests");
        }
    }
    session_advance(session);
}

static void watch_deadlines(struct session *session)
{
    double first = INFINITY;
    const struct request *request;
    DL_FOREACH (session->requests, request) {
        first = fmin(first, request_deadline(request));
    }
    if (isfinite(first)) {
        uv_timer_start(&session->timer, on_deadline,
                       (uint64_t)ceil(1000 * fmax(first - clock_now(), 0.001)), 0);
    }
}

static void advance_requests(struct session *session)
{
    while (session->connection && session->requests && !must_wait(session, session->requests)) {
        struct request *request = session->requests;
        request_step(request);
        if (!request->busy) {
            unlink_request(session, request);
            request_answer(request);
        }
    }
    if (session->connection) {
        size_t in_hand = session->requests ? session->requests->frame.size : 0;
        watch_deadlines(session);
        connection_pause(session->connection,
                         session->request_count >= READ_AHEAD_REQUESTS ||
                             session->request_bytes - in_hand >= READ_AHEAD_BYTES ||
                             session_is_congested(session));
    }
}

void session_advance(struct session *session)
{
    if (session->advancing || !session->connection) {
        return;
    }
    session_hold(session)->advancing = true;
    (session->dialect ? session->dialect->advance : advance_requests)(session);
    session->advancing = false;
    session_release(session);
}

bool session_cancel_waiting(struct session *session, uint64_t id)
{
    struct request *request;
    DL_FOREACH (session->requests, request) {
        if (!request->busy && request_is_capture(request) && request->has_id && request->id == id) {
            fail_waiting(request, ERROR_CANCELLED, "the capture was cancelled");
            return true;
        }
    }
    return false;
}

static void on_announced(void *context, struct frame_reader *reader)
{
    struct session *session = context;
    if (reader->frame.size > ALWAYS_ALLOWED_BYTES &&
        !store_make_room(&session->service->store, &session->memory, reader->frame.size,
                         &session->refusal)) {
        error_prefix(&session->refusal, "the request is too large");
        frame_reader_skip(reader, KEPT_OF_REFUSED_BYTES);
    }
    session->announced = reader->frame.size;
    ledger_charge(&session->memory, session->announced);
}

static void on_received(void *context, struct wire_frame frame)
{
    struct session *session = context;
    session->announced = 0;
    struct request *request = request_create(session, frame);
    if (!session->greeted || request_overtakes(request)) {
        request_step(request);
        request_answer(request);
    } else {
        DL_APPEND(session->requests, request);
        session->request_count++;
        session->request_bytes += frame.size;
    }
    session_advance(session);
}

static void on_broken(void *context, const struct error *err)
{
    session_close(context, err);
}

static void on_handshake_late(uv_timer_t *timer)
{
    struct session *session = timer->data;
    struct error err;
    error_set(&err, ERROR_DEADLINE_EXCEEDED, "no hello came within %g s (--handshake-s)",
              session->service->options->handshake_s);
    session_close(session, &err);
}

struct session *session_create(struct service *service, struct connection *connection)
{
    const struct options *options = service->options;
    struct session *session = memory_zeroed(1, sizeof *session);
    *session = (struct session){
        .service = service,
        .connection = connection,
        .number = ++service->last_session,
        .holders = 1,
        .memory = {0, (size_t)options->session_memory_mb << 20, &service->memory,
                   "--session-memory-mb"},
        .replies = {0, (size_t)options->session_reply_mb << 20, &service->replies,
                    "--session-reply-mb"},
        .scope.ledger = &session->memory,
        .account.flow.weight = 1,
    };
    snprintf(session->label, sizeof session->label, "%" PRIu64 " (%s)", session->number,
             connection_peer(connection));
    DL_APPEND(service->sessions, session);
    uv_timer_init(service->loop, &session->timer);
    session->timer.data = session;
    service->session_count++;
    return session;
}

void session_count_capture(struct session *session, double arrived)
{
    struct service *service = session->service;
    service->latencies[service->captures++ % LATENCY_SAMPLES] = clock_now() - arrived;
    session->captures_done++;
}

bool session_admit(const struct session *session, struct error *err)
{
    int most = session->service->options->max_connections;
    return session->service->session_count <= (size_t)most ||
           error_fail(err, ERROR_LIMIT_EXCEEDED,
                      "the server has %d connections (--max-connections)", most);
}

bool session_require_own_user(const struct session *session, const char *sharing, struct error *err)
{
    struct error why;
    return connection_is_own_user(session->connection, &why) ||
           error_fail(
               err, ERROR_UNAUTHORIZED,
               "this server lets in only its own user, and %s; to share it, start it with %s",
               why.message, sharing);
}

void session_open(struct service *service, struct connection *connection, bool setting_up)
{
    static const struct connection_events events = {on_announced, on_received, .broken = on_broken};
    struct session *session = session_create(service, connection);
    session->setting_up = setting_up;
    if (!setting_up) {
        uv_timer_start(&session->timer, on_handshake_late,
                       (uint64_t)(service->options->handshake_s * 1000), 0);
    }
    connection_begin(connection, &events, session);
    struct error err;
    if (!session_admit(session, &err)) {
        session_close(session, &err);
    }
}

static void on_timer_closed(uv_handle_t *handle)
{
    session_release(handle->data);
}

static void drop_requests(struct session *session)
{
    struct request *request, *next;
    DL_FOREACH_SAFE (session->requests, request, next) {
        unlink_request(session, request);
        request_abandon(request);
    }
}

static void log_leaving(const struct session *session, const struct error *reason)
{
    if (reason && reason->code != ERROR_SHUTTING_DOWN) {
        log_line(LOG_WARNING, "closing session %s: %s", session->label, reason->message);
    } else {
        log_line(session->greeted ? LOG_INFO : LOG_DEBUG,
                 "session %s left after %" PRIu64 " captures", session->label,
                 session->captures_done);
    }
}

void session_close(struct session *session, const struct error *reason)
{
    struct service *service = session->service;
    if (!session->connection) {
        return;
    }
    log_leaving(session, reason);
    if (reason) {
        // A refused hello has had its own reply.
        if (!session->refused && !session->dialect) {
            message_send_complaint(session, reason, true);
        }
        connection_finish(session->connection);
    } else {
        connection_abort(session->connection);
    }
    session->connection = NULL;
    DL_DELETE(service->sessions, session);
    service->session_count--;
    ledger_refund(&session->memory, session->announced);

    if (session->dialect) {
        session->dialect->close(session);
    }
    drop_requests(session);
    captures_drop_all(session);
    streams_end_all(session, NULL);
    states_release_all(session);
    worlds_delete_all(service, session);
    store_close_scope(&service->store, &session->scope);
    uv_close((uv_handle_t *)&session->timer, on_timer_closed);
    if (session->setting_up) {
        service->set_up(service->context, false);
    }
    scheduler_dispatch(&service->scheduler);
}
