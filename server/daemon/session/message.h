// One frame on its way to a client.
#pragma once
#include "core/base/error.h"
#include "core/json/write.h"
#include "proto/frame.h"

struct session;
struct capture;
struct revision;

struct message {
    struct json_writer json; // Inside the header's outermost object.
    ARRAY(struct frame_span) attachments;
    struct capture *capture;   // Held while its pixels are attached.
    struct revision *revision; // Held while its models are attached.
    void *owned;               // Freed with the message.
    size_t charge;             // Bytes that count as unsent; starts as the size of `owned`.

    struct session *session;
};

struct message *message_create(void);
void message_destroy(struct message *message); // Accepts NULL.

// Begins {"id": ID, "result": { or {"stream": NUMBER, "result": {. The caller closes the result.
struct message *message_with_result(const char *key, uint64_t number);

// Writes the key "attachment".
void message_attach(struct message *message, const void *data, size_t size);

// Room that is freed with the message. There is one for each.
void *message_own(struct message *message, size_t size);

// Attaches an array and describes it. `columns` is 0 if it has one side.
void message_put_array(struct message *message, const char *key, const char *dtype,
                       const void *data, size_t value_bytes, size_t rows, size_t columns);

// Takes the message. If the session has closed, it is dropped.
void message_send(struct session *session, struct message *message);

// Sends {KEY: NUMBER, "error": ...}.
void message_send_error(struct session *session, const char *key, uint64_t number,
                        const struct error *err);

// Sends an error that belongs to no request.
void message_send_complaint(struct session *session, const struct error *err, bool fatal);
