// One TCP connection, and the requests on it.
#pragma once
#include "draft.h"
#include "proto/frame.h"
#include "shared_memory.h"

enum { WIRE_PEER_BYTES = 280 };

// A request's parameters are the members of an object, without its braces.
struct wire_request {
    const char *method;
    struct draft params;
    const struct lenscast_bytes *attachments;
    size_t attachment_count;
    bool shares; // Its passes may come through shared memory.
};

struct wire {
    int socket; // -1 once it is lost.
    char peer[WIRE_PEER_BYTES];
    struct lenscast_error loss;
    uint64_t last_id;
    struct frame_reader reader;
    struct wire_frame reply; // The last, with its header parsed.
    cJSON *header;
    uint8_t inbox[1 << 16];
    struct frame_span unread; // Of `inbox`.
    struct shared_memory shared;
};

double wire_now(void);

struct wire *wire_open(const char *host, int port, double deadline, struct lenscast_error *err);
void wire_close(struct wire *wire);

// The result, which lasts until the next call. `err` must not be NULL.
const cJSON *wire_call(struct wire *wire, const struct wire_request *request, double deadline,
                       struct lenscast_error *err);
