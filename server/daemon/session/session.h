// One client, whichever protocol it speaks: its connection, its allowances and what it owns.
#pragma once
#include "daemon/net/connection.h"
#include "daemon/session/service.h"

struct capture;
struct shared_buffers;
struct stream;

// A protocol reads its own requests, and keeps them in the session's `protocol_state`.
struct protocol {
    enum { PROTOCOL_LENSCAST, PROTOCOL_UNREALCV } kind;
    void (*advance)(struct session *session); // Does whatever can go ahead.
    bool (*is_idle)(const struct session *session);
    void (*say_goodbye)(struct session *session, const struct error *reason); // May be NULL.
    // Ends all that it began. The connection has gone already.
    void (*close)(struct session *session);
};

struct session {
    struct service *service;
    struct connection *connection; // NULL once it has closed.
    const struct protocol *protocol;
    void *protocol_state; // Freed with the session.
    uint64_t number;
    char *name;
    char label[96]; // For the log.
    bool greeted, is_operator, advancing;
    uv_timer_t timer; // For its protocol to use.
    long holders;

    struct ledger memory, replies;
    struct shared_buffers *shared_buffers; // NULL unless it shares memory with its client.
    size_t unsent;                         // Messages.
    struct store_scope scope;
    size_t worlds;
    uint64_t worlds_opened; // Private ones, with those that have been deleted.

    struct account account;
    size_t capture_count; // Unanswered.
    long held_captures;   // Exact ones whose memory is taken.
    uint64_t captures_done;
    struct capture *unstarted; // In order: those that wait for their memory.
    struct stream *streams;
    size_t stream_count;
    unsigned events; // A bit for each enum tier_event.

    struct session *prev, *next;
};

// Whatever may outlast the connection holds the session.
struct session *session_hold(struct session *session);
void session_release(struct session *session);

// Carries out the requests that can go ahead.
void session_advance(struct session *session);

// For when memory has come free: starts what waited for it, and ends a hold on the session.
void session_proceed(struct session *session);

// Its replies have piled up.
bool session_is_congested(const struct session *session);

bool session_is_idle(const struct session *session);

// For `stats`: a capture that was asked for at that time is done.
void session_count_capture(struct session *session, double arrived);
