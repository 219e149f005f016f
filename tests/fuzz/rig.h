// A whole server in this process, and one client of it at a time, over a pair of sockets.
#pragma once
#include <stdio.h>

#include "daemon/net/connection.h"
#include "daemon/session/service.h"

typedef ARRAY(struct frame_span) span_list;

extern struct rig {
    uv_loop_t loop;
    struct options options;
    struct service service;
    int socket;  // The client's end.
    bool native; // The replies are in our own frames, and are checked.
    struct frame_reader reader;
    struct wire_frame reply; // The last.
} rig;

// For a promise that the server has broken.
#define rig_fail(...) (fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), abort())

// Returns the server's end.
struct connection *rig_dial(void);

// The same for a session of the native protocol.
void rig_connect(void);

void rig_hang_up(void);

// Hangs up, deletes the shared worlds, and checks that the server has given back all that the
// client took.
void rig_leave(void);

void rig_send_bytes(struct bytes bytes);
void rig_send(struct bytes header, span_list attachments);

// Runs the server until it has nothing left to do for the client.
void rig_settle(void);

// One request, sent and settled. `params` is a format. Returns whether it succeeded.
bool rig_ask(const char *method, const span_list *attachments, const char *params, ...)
    __attribute__((format(printf, 3, 4)));

// Whatever the server writes must be strict JSON.
void rig_check_json(struct bytes text);
