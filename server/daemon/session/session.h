// One client: its connection, what it owns, and its requests in the order that they take effect.
#pragma once
#include "daemon/net/connection.h"
#include "daemon/session/service.h"

struct held_state;
struct shared_buffers;
struct pending_capture;
struct stream;

// A protocol other than our own. It has its own requests, and shares all else that a session is.
struct dialect {
    void (*advance)(struct session *session);
    bool (*is_idle)(const struct session *session);
    void (*close)(struct session *session); // The connection has gone already.
};

struct session {
    struct service *service;
    struct connection *connection; // NULL once it has closed.
    const struct dialect *dialect; // NULL for our own protocol.
    void *dialect_state;
    uint64_t number;
    char *name;
    char label[96]; // For the log.
    bool greeted, refused, is_operator, setting_up;
    uv_timer_t timer; // For the handshake, and then for the deadlines of requests that wait.
    long holders;

    struct ledger memory, replies;
    struct shared_buffers *shared_buffers; // NULL unless it shares memory with its client.
    size_t announced;                      // Bytes of the frame that is arriving.
    struct error refusal;                  // Why that frame is being skipped.
    size_t unsent;                         // Messages.
    struct store_scope scope;
    size_t worlds;
    struct held_state *states;
    size_t state_count;

    struct request *requests;
    size_t request_count, request_bytes;
    bool advancing;

    struct account account;
    struct pending_capture *captures; // Unanswered.
    size_t capture_count;
    long held_captures; // Exact ones whose memory is taken.
    uint64_t captures_done;
    struct capture *unstarted; // In order: those that wait for their memory.
    struct stream *streams;
    size_t stream_count;
    unsigned events; // A bit for each enum tier_event.

    struct session *prev, *next;
};

// Takes the connection.
void session_open(struct service *service, struct connection *connection, bool setting_up);

// For dialects, which begin the connection themselves, and close a session that is not admitted.
struct session *session_create(struct service *service, struct connection *connection);
bool session_admit(const struct session *session, struct error *err);

// Fails unless the client runs as the server's user. `sharing` has the flags that let others in.
bool session_require_own_user(const struct session *session, const char *sharing,
                              struct error *err);

// With a `reason`, earlier replies still arrive, and a client of our own protocol is told.
void session_close(struct session *session, const struct error *reason);

// Whatever may outlast the connection holds the session.
struct session *session_hold(struct session *session);
void session_release(struct session *session);

// Carries out the requests that can go ahead.
void session_advance(struct session *session);

// Its replies have piled up.
bool session_is_congested(const struct session *session);

bool session_is_idle(const struct session *session);

// Fails a capture that has not yet had its turn in the session. False if there is none of this id.
bool session_cancel_waiting(struct session *session, uint64_t id);

// For `stats`: a capture that was asked for at that time is done.
void session_count_capture(struct session *session, double arrived);
