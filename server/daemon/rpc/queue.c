#include "daemon/rpc/queue.h"

#include <utlist.h>

void queue_push(struct client *client, struct request *request)
{
    DL_APPEND(client->requests, request);
    client->request_count++;
    client->request_bytes += request->frame.size;
}

void queue_remove(struct client *client, struct request *request)
{
    DL_DELETE(client->requests, request);
    client->request_count--;
    client->request_bytes -= request->frame.size;
}

void queue_fail(struct request *request, enum error_code code, const char *why)
{
    error_set(&request->error, code, "%s", why);
    queue_remove(request->client, request);
    request_answer(request);
}

bool queue_cancel(struct client *client, uint64_t id)
{
    struct request *request;
    DL_FOREACH (client->requests, request) {
        if (!request->busy && request_is_capture(request) && request->has_id && request->id == id) {
            queue_fail(request, ERROR_CANCELLED, "the capture was cancelled");
            return true;
        }
    }
    return false;
}

size_t queue_count_captures(const struct session *session)
{
    size_t count = 0;
    if (session->protocol->kind == PROTOCOL_LENSCAST) {
        const struct client *client = session->protocol_state;
        const struct request *request;
        DL_FOREACH (client->requests, request) {
            count += !request->busy && request_is_capture(request);
        }
    }
    return count;
}
