#include "daemon/session/session.h"

#include "core/base/clock.h"
#include "daemon/session/shared_buffers.h"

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
        free(session->protocol_state);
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
    return session->unsent == 0 && session->protocol->is_idle(session);
}

// The caller holds the session, which may close meanwhile.
static void advance(struct session *session)
{
    if (!session->advancing && session->connection) {
        session->advancing = true;
        session->protocol->advance(session);
        session->advancing = false;
    }
}

void session_advance(struct session *session)
{
    advance(session_hold(session));
    session_release(session);
}

void session_proceed(struct session *session)
{
    scheduler_dispatch(&session->service->scheduler);
    advance(session);
    session_release(session);
}

void session_count_capture(struct session *session, double arrived)
{
    struct service *service = session->service;
    service->latencies[service->captures++ % LATENCY_SAMPLES] = clock_now() - arrived;
    session->captures_done++;
}
