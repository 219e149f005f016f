#include "wire.h"

#include <errno.h>
#include <math.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "failure.h"
#include "proto/limits.h"

#define CANCEL_S 0.1 // The longest wait for room to send a cancellation.

double wire_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// The events that have come, or 0 at the deadline.
static int await(int socket, short events, double deadline)
{
    struct pollfd entry = {.fd = socket, .events = events};
    for (double left; (left = deadline - wire_now()) > 0;) {
        if (poll(&entry, 1, left < 60 ? (int)(1000 * left) + 1 : 60000) > 0) {
            return entry.revents;
        }
    }
    return 0;
}

// A socket, or -1 with `cause` set.
static int dial(const struct addrinfo *address, double deadline, int *cause)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    *cause = fd < 0 || connect(fd, address->ai_addr, address->ai_addrlen) ? errno : 0;
    if (fd < 0) {
        return -1;
    }
    if (*cause == EINPROGRESS) {
        *cause = ETIMEDOUT;
        if (await(fd, POLLOUT, deadline)) {
            getsockopt(fd, SOL_SOCKET, SO_ERROR, cause, &(socklen_t){sizeof *cause});
        }
    }
    if (*cause) {
        close(fd);
        return -1;
    }
    // A server that vanishes without a word is noticed after half a minute.
    static const int settings[][3] = {{IPPROTO_TCP, TCP_NODELAY, 1},
                                      {SOL_SOCKET, SO_KEEPALIVE, 1},
                                      {IPPROTO_TCP, TCP_KEEPIDLE, 15},
                                      {IPPROTO_TCP, TCP_KEEPINTVL, 5},
                                      {IPPROTO_TCP, TCP_KEEPCNT, 3}};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        setsockopt(fd, settings[i][0], settings[i][1], &settings[i][2], sizeof(int));
    }
    return fd;
}

struct wire *wire_open(const char *host, int port, double deadline, struct lenscast_error *err)
{
    struct wire *wire = calloc(1, sizeof *wire);
    if (!wire) {
        (void)fail_for_memory(err);
        return NULL;
    }
    wire->socket = -1;
    wire->reader.limit = SIZE_MAX / 2;
    snprintf(wire->peer, sizeof wire->peer, "%s:%d", host, port);

    char service[16];
    snprintf(service, sizeof service, "%d", port);
    struct addrinfo *found = NULL, hints = {.ai_socktype = SOCK_STREAM};
    int status = getaddrinfo(host, service, &hints, &found), cause = 0;
    if (status == 0) {
        for (const struct addrinfo *at = found; at && wire->socket < 0; at = at->ai_next) {
            wire->socket = dial(at, deadline, &cause);
        }
        freeaddrinfo(found);
    }
    if (wire->socket < 0) {
        failure_set(err, LENSCAST_CONNECTION_FAILED,
                    "cannot connect to %s: %s; is `lenscast serve` running there?", wire->peer,
                    status ? gai_strerror(status) : strerror(cause));
        free(wire);
        return NULL;
    }
    return wire;
}

static void forget_reply(struct wire *wire)
{
    cJSON_Delete(wire->header);
    wire->header = NULL;
    wire_frame_finish(&wire->reply);
}

// Every later call fails in the same way.
static bool lose(struct wire *wire, enum lenscast_code code, const char *cause)
{
    if (wire->socket >= 0) {
        close(wire->socket);
        wire->socket = -1;
        failure_set(&wire->loss, code, "lost %s: %s", wire->peer, cause);
    }
    return false;
}

void wire_close(struct wire *wire)
{
    if (wire) {
        lose(wire, LENSCAST_CONNECTION_LOST, "it was closed");
        forget_reply(wire);
        frame_reader_finish(&wire->reader);
        shared_memory_unmap(&wire->shared);
        free(wire);
    }
}

// Makes the next message the reply. False if it has not all arrived, or the connection is lost.
static bool receive(struct wire *wire)
{
    enum frame_status status = FRAME_PARTIAL;
    while (status != FRAME_COMPLETE) {
        if (wire->unread.size == 0 && status == FRAME_PARTIAL) {
            // A large body is read straight into its place.
            struct frame_reader *reader = &wire->reader;
            size_t missing = reader->frame.body ? reader->frame.size - reader->filled : 0;
            bool direct = missing > sizeof wire->inbox;
            ssize_t size = direct
                               ? recv(wire->socket, reader->frame.body + reader->filled, missing, 0)
                               : recv(wire->socket, wire->inbox, sizeof wire->inbox, 0);
            if (size <= 0) {
                return (size == 0 || (errno != EAGAIN && errno != EINTR)) &&
                       lose(wire, LENSCAST_CONNECTION_LOST,
                            size ? strerror(errno) : "it closed the connection");
            }
            reader->filled += direct ? (size_t)size : 0;
            wire->unread = (struct frame_span){wire->inbox, direct ? 0 : (size_t)size};
        }
        status = frame_reader_feed(&wire->reader, &wire->unread);
        if (status == FRAME_FOREIGN) {
            return lose(wire, LENSCAST_BAD_FRAME, "this is not a Lenscast server");
        }
        if (status == FRAME_TOO_LARGE) {
            return lose(wire, LENSCAST_CONNECTION_LOST, "its reply is too large for this client");
        }
        if (status == FRAME_PARTIAL) {
            return false; // So that the deadline is looked at.
        }
    }
    forget_reply(wire);
    wire->reply = frame_reader_take(&wire->reader);
    wire->header =
        cJSON_ParseWithLength((const char *)wire->reply.header.data, wire->reply.header.size);
    if (!wire->header) {
        return lose(wire, LENSCAST_BAD_FRAME, "it sent a damaged frame");
    }
    if (cJSON_IsTrue(member(wire->header, "fatal"))) {
        const cJSON *error = member(wire->header, "error");
        enum lenscast_code code = failure_code_named(text_member(error, "code"));
        return lose(wire, code, text_member(error, "message"));
    }
    return true;
}

// The server stops reading while its replies pile up, so late ones are read and dropped meanwhile.
static bool send_bytes(struct wire *wire, struct frame_span bytes, bool more, double deadline)
{
    while (bytes.size > 0 && wire->socket >= 0) {
        ssize_t sent = send(wire->socket, bytes.data, bytes.size, MSG_NOSIGNAL | more * MSG_MORE);
        if (sent >= 0) {
            bytes = (struct frame_span){bytes.data + sent, bytes.size - (size_t)sent};
        } else if (errno != EAGAIN && errno != EINTR) {
            const char *cause = strerror(errno);
            while (receive(wire)) { // The server may have said why.
            }
            lose(wire, LENSCAST_CONNECTION_LOST, cause);
        } else if (await(wire->socket, POLLIN | POLLOUT, deadline)) {
            receive(wire);
        } else { // Nothing can follow half a frame.
            lose(wire, LENSCAST_CONNECTION_LOST, "it did not take a request in time");
        }
    }
    return wire->socket >= 0;
}

static bool send_request(struct wire *wire, uint64_t id, const struct wire_request *request,
                         double deadline, struct lenscast_error *err)
{
    size_t count = request->attachment_count;
    if (count > LIMIT_ATTACHMENTS) {
        return fail(err, LENSCAST_LIMIT_EXCEEDED, "%zu attachments are too many; the limit is %d",
                    count, LIMIT_ATTACHMENTS);
    }
    struct draft header = {0};
    draft_add(&header, "the method", "{\"id\":%u,\"method\":%s,\"params\":{", id, request->method);
    draft_bytes(&header, request->params.size ? request->params.text : "", request->params.size);
    draft_add(&header, NULL, "}}");

    size_t prefix_size = FRAME_PREFIX_BYTES + count * FRAME_SIZE_BYTES;
    uint8_t *prefix = malloc(prefix_size);
    struct frame_span *pieces = calloc(count + 2, sizeof *pieces);
    bool ok = draft_is_sound(&header, err) && ((prefix && pieces) || fail_for_memory(err));
    if (ok) {
        pieces[0] = (struct frame_span){prefix, prefix_size};
        pieces[1] = (struct frame_span){(const uint8_t *)header.text, header.size};
        size_t left = prefix_size + header.size;
        for (size_t i = 0; i < count && left <= LIMIT_FRAME_BYTES; i++) {
            const struct lenscast_bytes *attachment = &request->attachments[i];
            pieces[i + 2] = (struct frame_span){attachment->data, attachment->size};
            left += attachment->size < LIMIT_FRAME_BYTES ? attachment->size : LIMIT_FRAME_BYTES;
        }
        // The server would close the connection over these.
        ok = (left <= LIMIT_FRAME_BYTES && header.size <= LIMIT_HEADER_BYTES) ||
             fail(err, LENSCAST_LIMIT_EXCEEDED,
                  "the request is too large; the limit is 4 GiB, of which 128 MiB may be JSON");
        frame_write_prefix(prefix, header.size, pieces + 2, (uint32_t)count);
        for (size_t i = 0; ok && i < count + 2; i++) {
            left -= pieces[i].size;
            ok = send_bytes(wire, pieces[i], left > 0, deadline) ||
                 fail(err, wire->loss.code, "%s", wire->loss.message);
        }
    }
    free(pieces);
    free(prefix);
    free(header.text);
    return ok;
}

static void cancel(struct wire *wire, uint64_t id)
{
    struct wire_request request = {.method = "cancel"};
    draft_add(&request.params, NULL, "\"id\":%u", id);
    send_request(wire, ++wire->last_id, &request, wire_now() + CANCEL_S, NULL);
    free(request.params.text);
}

static bool answers(const cJSON *header, uint64_t id)
{
    // An error without an id is about a request that the server could not read.
    return whole_member(header, "id") == id ||
           (cJSON_IsNull(member(header, "id")) && member(header, "error"));
}

const cJSON *wire_call(struct wire *wire, const struct wire_request *request, double deadline,
                       struct lenscast_error *err)
{
    uint64_t id = ++wire->last_id;
    shared_memory_accept(&wire->shared, request->shares);
    if (!draft_is_sound(&request->params, err) || !send_request(wire, id, request, deadline, err)) {
        return NULL;
    }
    do {
        if (wire->socket < 0) {
            *err = wire->loss;
            return NULL;
        }
        if (wire->unread.size == 0 && !await(wire->socket, POLLIN, deadline)) {
            cancel(wire, id);
            failure_set(err, LENSCAST_TIMEOUT, "%s did not answer '%s' in time", wire->peer,
                        request->method);
            return NULL;
        }
    } while (!receive(wire) || !answers(wire->header, id));

    const cJSON *result = member(wire->header, "result"), *error = member(wire->header, "error");
    if (!result) {
        failure_set(err, failure_code_named(text_member(error, "code")), "%s",
                    text_member(error, "message"));
    }
    return result;
}
