// One frame on its way to a client.
#pragma once
#include "daemon/schema/attachments.h"

struct session;

struct message {
    struct json_writer json; // Inside the header's outermost object.
    attachment_list attachments;
    void *held;
    void (*release)(void *held);
    void *owned;   // Freed with the message.
    size_t charge; // Bytes that count as unsent; starts as the size of `owned`.

    struct session *session;
};

struct message *message_create(void);
void message_destroy(struct message *message); // Accepts NULL.

// Begins {"id": ID, "result": { or {"stream": NUMBER, "result": {. The caller closes the result.
struct message *message_with_result(const char *key, uint64_t number);

static inline void message_attach(struct message *message, const void *data, size_t size)
{
    attachment_put(&message->json, &message->attachments, data, size);
}

// Keeps what the attachments lie in until the message ends. There is one for each.
void message_hold(struct message *message, void *held, void (*release)(void *held));

// Room that is freed with the message. There is one for each.
void *message_own(struct message *message, size_t size);

static inline void message_put_array(struct message *message, const char *key, const char *dtype,
                                     const void *data, size_t value_bytes, size_t rows,
                                     size_t columns)
{
    attachment_put_array(&message->json, &message->attachments, key, dtype, data, value_bytes, rows,
                         columns);
}

// Takes the message. If the session has closed, it is dropped.
void message_send(struct session *session, struct message *message);

// Sends {KEY: NUMBER, "error": ...}.
void message_send_error(struct session *session, const char *key, uint64_t number,
                        const struct error *err);

// Sends an error that belongs to no request.
void message_send_complaint(struct session *session, const struct error *err, bool fatal);
