#include "daemon/session/sessions.h"

#include <inttypes.h>
#include <utlist.h>

#include "core/base/log.h"
#include "daemon/session/shared_buffers.h"
#include "daemon/session/worlds.h"

#define STALLED_S 5.0

struct session *session_open(struct service *service, struct connection *connection,
                             const struct protocol *protocol, void *state)
{
    const struct options *options = service->options;
    struct session *session = memory_zeroed(1, sizeof *session);
    *session = (struct session){
        .service = service,
        .connection = connection,
        .protocol = protocol,
        .protocol_state = state,
        .number = ++service->last_session,
        .holders = 1,
        .memory = {.limit = (size_t)options->session_memory_mb << 20,
                   .parent = &service->memory,
                   .flag = "--session-memory-mb"},
        .replies = {.limit = (size_t)options->session_reply_mb << 20,
                    .parent = &service->replies,
                    .flag = "--session-reply-mb"},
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

static void on_timer_closed(uv_handle_t *handle)
{
    session_release(handle->data);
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
        if (session->protocol->say_goodbye) {
            session->protocol->say_goodbye(session, reason);
        }
        connection_finish(session->connection);
    } else {
        connection_abort(session->connection);
    }
    session->connection = NULL;
    DL_DELETE(service->sessions, session);
    service->session_count--;
    session->protocol->close(session);
    worlds_delete_all(service, session);
    store_close_scope(&service->store, &session->scope);
    uv_close((uv_handle_t *)&session->timer, on_timer_closed);
    scheduler_dispatch(&service->scheduler);
}

void sessions_tend(struct service *service, double now)
{
    struct session *session, *next, *worst = NULL;
    DL_FOREACH_SAFE (service->sessions, session, next) {
        if (connection_is_dead(session->connection, service->options->keepalive_s)) {
            log_line(LOG_INFO, "session %s has vanished", session->label);
            session_close(session, NULL);
        }
    }
    DL_FOREACH (service->sessions, session) {
        shared_buffers_tend(session->shared_buffers);
        if (connection_stalled_for(session->connection, now) > STALLED_S &&
            (!worst || session->replies.used > worst->replies.used)) {
            worst = session;
        }
    }
    // A client may stop reading for as long as it likes, until its replies hold up other clients.
    if (worst && service->short_of_replies) {
        log_line(LOG_WARNING, "dropping session %s, which is not reading while --reply-mb is full",
                 worst->label);
        session_close(worst, NULL);
    }
    service->short_of_replies = false;
}
