#include "daemon/unrealcv/peer.h"

#include <utlist.h>

#include "core/base/clock.h"
#include "core/base/log.h"
#include "daemon/session/sessions.h"
#include "daemon/unrealcv/call.h"

// The client writes a whole batch before it reads, so reading goes on far past a command that
// waits. The smaller amount is let in even when memory is full.
enum { READ_AHEAD_BYTES = 128 << 20, ALWAYS_READ_BYTES = 1 << 20 };

#define SLICE_S 0.002 // Of running commands, before other sessions get the loop.

struct waiting {
    struct waiting *prev, *next;
    uint16_t id_size, command_size;
    bool late; // It arrived after the server had begun to stop.
    uint8_t text[];
};

struct peer {
    struct ucv_caller caller;
    struct ucv_reader reader;
    struct waiting *commands;
    size_t command_count, command_bytes;
    bool input_ended;
    struct ucv_reply *replies;
    uv_idle_t resume; // Active between two slices.
};

static size_t cost_of(const struct waiting *command)
{
    return sizeof *command + command->id_size + command->command_size;
}

static void add_command(struct peer *peer, const struct ucv_request *request)
{
    struct session *session = peer->caller.session;
    struct waiting *command =
        memory_zeroed(1, sizeof *command + request->id.size + request->command.size);
    command->id_size = (uint16_t)request->id.size;
    command->command_size = (uint16_t)request->command.size;
    command->late = session->service->draining;
    memcpy(mempcpy(command->text, request->id.data, request->id.size), request->command.data,
           request->command.size);
    DL_APPEND(peer->commands, command);
    peer->command_count++;
    peer->command_bytes += cost_of(command);
    ledger_charge(&session->memory, cost_of(command));
}

static void drop_first_command(struct peer *peer)
{
    struct waiting *command = peer->commands;
    DL_DELETE(peer->commands, command);
    peer->command_count--;
    peer->command_bytes -= cost_of(command);
    ledger_refund(&peer->caller.session->memory, cost_of(command));
    free(command);
}

static void run_first_command(struct peer *peer)
{
    const struct waiting *command = peer->commands;
    struct ucv_reply *reply = ucv_reply_create(peer->caller.session, &peer->replies,
                                               (struct bytes){command->text, command->id_size});
    if (command->late) {
        error_set(&reply->error, ERROR_SHUTTING_DOWN, "The server is stopping");
    } else {
        ucv_dispatch(&peer->caller,
                     (struct bytes){command->text + command->id_size, command->command_size},
                     reply);
    }
    if (reply->stage == UCV_READY) {
        ucv_reply_settle(reply);
    }
    drop_first_command(peer);
}

static bool has_work(const struct peer *peer)
{
    return peer->commands && peer->command_count >= peer->caller.batch_left;
}

// Whatever it waits for is a reply of its own, whose end advances the session.
static bool must_wait(const struct peer *peer)
{
    const struct session *session = peer->caller.session;
    const struct ucv_reply *last = peer->replies ? peer->replies->prev : NULL;
    if (last && last->holds_back && last->stage != UCV_READY) {
        return true;
    }
    // Half of the memory is left for the raw pixels of the captures that have been started.
    return !peer->caller.in_batch && (last || session->unsent > 0) &&
           (session->capture_count >= (size_t)session->service->options->queue_length ||
            !ledger_fits(&session->replies, session->replies.used));
}

static void on_resume(uv_idle_t *handle)
{
    uv_idle_stop(handle);
    session_advance(((struct peer *)handle->data)->caller.session);
}

static void run_commands(struct peer *peer)
{
    struct ucv_caller *caller = &peer->caller;
    double end = clock_now() + SLICE_S;
    while (has_work(peer) && !must_wait(peer)) {
        if (!caller->in_batch && clock_now() > end) {
            uv_idle_start(&peer->resume, on_resume);
            return;
        }
        bool batched = caller->in_batch = caller->batch_left > 0;
        caller->batch_left -= batched;
        run_first_command(peer);
        caller->in_batch = batched && caller->batch_left > 0;
    }
}

static bool is_idle(const struct session *session)
{
    const struct peer *peer = session->protocol_state;
    return !peer->replies && !has_work(peer);
}

static void advance(struct session *session)
{
    struct peer *peer = session->protocol_state;
    if (!uv_is_active((uv_handle_t *)&peer->resume)) {
        run_commands(peer);
    }
    ucv_replies_flush(&peer->replies);
    // An unfinished vbatch has its own bound, and can only be finished by reading.
    bool full = has_work(peer) && peer->command_bytes > ALWAYS_READ_BYTES &&
                (peer->command_bytes > READ_AHEAD_BYTES || !ledger_fits(&session->memory, 0));
    connection_pause(session->connection, full || peer->input_ended);
    if (peer->input_ended && session_is_idle(session)) {
        session_close(session, NULL);
    }
}

// Scripts do not wait for their setters, so what a client sent before it left still takes effect.
static void on_bytes(void *context, struct frame_span span)
{
    struct peer *peer = context;
    struct bytes input = {span.data, span.size};
    struct ucv_request request;
    enum ucv_status status;
    peer->input_ended = span.size == 0;
    while ((status = ucv_reader_feed(&peer->reader, &input, &request)) == UCV_COMPLETE) {
        add_command(peer, &request);
    }
    if (status == UCV_FOREIGN) {
        log_line(LOG_WARNING, "closing session %s: it sent what is no UnrealCV frame",
                 peer->caller.session->label);
        peer->input_ended = true;
    }
    session_advance(peer->caller.session);
}

static void on_deaf(void *context, const struct error *err)
{
    (void)err;
    struct peer *peer = context;
    peer->caller.deaf = true;
    struct ucv_reply *reply;
    DL_FOREACH (peer->replies, reply) {
        if (reply->stage == UCV_RENDERING && !reply->in_turn && !reply->holds_back) {
            ucv_reply_settle(reply);
        }
    }
}

static void on_closed(uv_handle_t *handle)
{
    session_release(((struct peer *)handle->data)->caller.session);
}

static void close_peer(struct session *session)
{
    struct peer *peer = session->protocol_state;
    while (peer->commands) {
        drop_first_command(peer);
    }
    ucv_replies_drop(&peer->replies);
    session_hold(session);
    uv_close((uv_handle_t *)&peer->resume, on_closed);
}

void ucv_peer_open(struct ucv_port *port, struct service *service, struct connection *connection)
{
    static const struct protocol protocol = {
        .kind = PROTOCOL_UNREALCV, .advance = advance, .is_idle = is_idle, .close = close_peer};
    static const struct connection_events events = {.broken = on_deaf, .bytes = on_bytes};
    struct peer *peer = memory_zeroed(1, sizeof *peer);
    struct session *session = session_open(service, connection, &protocol, peer);
    peer->caller = (struct ucv_caller){.session = session, .port = port};
    peer->resume.data = peer;
    session->name = memory_copy_text("unrealcv");
    uv_idle_init(service->loop, &peer->resume);
    connection_begin(connection, &events, peer);

    struct ucv_reply *greeting =
        ucv_reply_create(session, &peer->replies, (struct bytes){(const uint8_t *)"", 0});
    ucv_say(greeting, "connected to " UCV_SCENE_NAME);
    session->greeted = session_admit(session, &greeting->error) &&
                       (port->shared || session_require_own_user(session, "--unrealcv-all-users",
                                                                 &greeting->error));
    ucv_reply_settle(greeting);
    ucv_replies_flush(&peer->replies);
    if (!session->greeted) {
        session_close(session, &greeting->error);
        return;
    }
    log_line(LOG_INFO, "session %s joined as %s", session->label, session->name);
    struct pool *pool = &service->scheduler.pool;
    pool_want_lanes(pool, MAX(pool->lanes_wanted, service->session_count > 1));
}
