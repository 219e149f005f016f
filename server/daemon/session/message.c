#include "daemon/session/message.h"

#include "core/base/text.h"
#include "daemon/session/session.h"

enum { OVERHEAD_BYTES = 512 };

struct message *message_create(void)
{
    struct message *message = memory_zeroed(1, sizeof *message);
    json_open_object(&message->json, NULL);
    return message;
}

void message_destroy(struct message *message)
{
    if (message) {
        if (message->release) {
            message->release(message->held);
        }
        free(message->owned);
        free(message->json.text.items);
        free(message->attachments.items);
        free(message);
    }
}

struct message *message_with_result(const char *key, uint64_t number)
{
    struct message *message = message_create();
    json_put_number(&message->json, key, (double)number);
    json_open_object(&message->json, "result");
    return message;
}

void message_hold(struct message *message, void *held, void (*release)(void *held))
{
    message->held = held;
    message->release = release;
}

void *message_own(struct message *message, size_t size)
{
    message->charge = size;
    return message->owned = memory_resize(NULL, size + 1, 1);
}

static void put_error(struct message *message, const struct error *err)
{
    struct error printable = *err;
    text_make_printable(printable.message);
    json_open_object(&message->json, "error");
    json_put_text(&message->json, "code", error_code_name(err->code));
    json_put_text(&message->json, "message", printable.message);
    json_close_object(&message->json);
}

static void on_sent(void *context)
{
    struct message *message = context;
    struct session *session = message->session;
    ledger_refund(&session->replies, message->charge);
    session->unsent--;
    message_destroy(message);
    session_proceed(session);
}

void message_send(struct session *session, struct message *message)
{
    if (!session->connection) {
        message_destroy(message);
        return;
    }
    json_close_object(&message->json);
    message->session = session_hold(session);
    message->charge += message->json.text.capacity + OVERHEAD_BYTES;
    ledger_charge(&session->replies, message->charge);
    session->unsent++;
    struct frame_span header = {(uint8_t *)message->json.text.items, message->json.text.count};
    connection_send(session->connection, header, message->attachments.items,
                    (uint32_t)message->attachments.count, on_sent, message);
}

void message_send_error(struct session *session, const char *key, uint64_t number,
                        const struct error *err)
{
    struct message *message = message_create();
    json_put_number(&message->json, key, (double)number);
    put_error(message, err);
    message_send(session, message);
}

void message_send_complaint(struct session *session, const struct error *err, bool fatal)
{
    struct message *message = message_create();
    json_put_null(&message->json, "id");
    put_error(message, err);
    if (fatal) {
        json_put_bool(&message->json, "fatal", true);
    }
    message_send(session, message);
}
