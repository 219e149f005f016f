// Parses a frame into a request, and checks its keys.
#include "daemon/rpc/request.h"

#include "core/base/clock.h"
#include "core/json/parse.h"
#include "daemon/rpc/methods.h"
#include "daemon/world/object.h"

// Parsed, a header can be forty times its size. Small ones are let in even when memory is full.
enum { WEIGHED_HEADER_BYTES = 1 << 20 };

static bool parse(struct request *request)
{
    static const cJSON no_params = {.type = cJSON_Object};
    struct error *err = &request->error;
    request->root =
        json_parse((struct bytes){request->frame.header.data, request->frame.header.size}, err);
    const cJSON *root = request->root;
    if (!root) {
        return false;
    }
    if (!cJSON_IsObject(root)) {
        return error_fail(err, ERROR_BAD_JSON, "the header must be a JSON object");
    }
    if (!json_serial(root, "id", &request->id, err)) {
        return false;
    }
    request->has_id = json_get(root, "id") != NULL;
    request->wants_silence = !request->has_id;
    const char *name = NULL;
    if (!json_keys(root, "id method params", err) || !json_require(root, "method", err) ||
        !json_name(root, "method", &name, err) || !(request->method = methods_find(name, err))) {
        return false;
    }
    const struct method *method = request->method;
    request->params = json_get(root, "params") ? json_get(root, "params") : &no_params;
    return (method->table ? keys_check(method->table, method->keys, request->params, err)
                          : !method->keys || json_keys(request->params, method->keys, err)) &&
           json_require(request->params, method->required, err) &&
           (!method->prepare || method->prepare(request));
}

static bool charge_for_parsing(struct request *request)
{
    struct session *session = request->session;
    struct bytes header = {request->frame.header.data, request->frame.header.size};
    if (header.size <= WEIGHED_HEADER_BYTES) {
        return true;
    }
    size_t weight = json_weigh(header, sizeof(struct object_spec));
    if (!store_make_room(&session->service->store, &session->memory, weight,
                         &request->client->refusal)) {
        error_prefix(&request->client->refusal, "the request is too large to read");
        request->frame.header.size = REQUEST_INLINE_BYTES;
        return false;
    }
    ledger_charge(&session->memory, request->weight = weight);
    return request->charged = true;
}

// Of a header that was cut, the id is known only if it comes first.
static void refuse(struct request *request)
{
    struct frame_span header = request->frame.header;
    const uint8_t *comma = memchr(header.data, ',', header.size);
    struct error *err = &request->error;
    request->root = json_parse((struct bytes){header.data, header.size}, err);
    if (!request->root && comma) {
        request->frame.body[comma - header.data] = '}';
        request->root =
            json_parse((struct bytes){header.data, (size_t)(comma - header.data) + 1}, err);
    }
    request->has_id =
        json_get(request->root, "id") && json_serial(request->root, "id", &request->id, err);
    *err = request->client->refusal;
}

struct request *request_read(struct client *client, struct wire_frame frame)
{
    struct request *request = memory_zeroed(1, sizeof *request);
    request->client = client;
    request->session = session_hold(client->session);
    request->frame = frame;
    request->arrived = clock_now();
    request->late = client->session->service->draining;
    if (frame.skipped || !charge_for_parsing(request)) {
        refuse(request);
    } else if (frame.header.size > REQUEST_INLINE_BYTES) {
        request_defer(request, parse, request_begin);
    } else {
        parse(request);
        request->then = request_begin;
    }
    return request;
}
