#include "daemon/rpc/request.h"

#include <malloc.h>

#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/json/parse.h"
#include "daemon/rpc/methods.h"
#include "daemon/session/worlds.h"

// Larger headers are parsed, and freed, off the loop thread.
enum { INLINE_HEADER_BYTES = 32 << 10 };

// Parsed, a header can be forty times its size. Small ones are let in even when memory is full.
enum { WEIGHED_HEADER_BYTES = 1 << 20, TRIMMED_WEIGHT = 64 << 20 };

static bool failed(const struct request *request)
{
    return request->error.code != ERROR_NONE;
}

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
    return (!method->keys || json_keys(request->params, method->keys, err)) &&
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
    if (!store_make_room(&session->service->store, &session->memory, weight, &session->refusal)) {
        error_prefix(&session->refusal, "the request is too large to read");
        request->frame.header.size = INLINE_HEADER_BYTES;
        return false;
    }
    ledger_charge(&session->memory, request->weight = weight);
    return request->charged = true;
}

// Before its handler runs, so that a world may still take all of the session's memory.
static void refund_parsing(struct request *request)
{
    ledger_refund(&request->session->memory, request->charged ? request->weight : 0);
    request->charged = false;
}

bool request_begin(struct request *request)
{
    refund_parsing(request);
    const struct method *method = request->method;
    struct session *session = request->session;
    struct error *err = &request->error;
    if (request->late && !(method->flags & METHOD_OVERTAKES)) {
        return error_fail(err, ERROR_SHUTTING_DOWN, "the server is stopping");
    }
    if ((method->flags & METHOD_OPERATOR) && !session->is_operator) {
        return error_fail(err, ERROR_FORBIDDEN, "%s needs the operator's token", method->name);
    }
    if ((method->flags & METHOD_WORLD) &&
        !(json_serial(request->params, "world", &request->world_number, err) &&
          (request->world = worlds_find(session, request->world_number, err)))) {
        return false;
    }
    message_destroy(request->reply);
    request->reply = message_with_result("id", request->id);
    request->result = &request->reply->json;
    if (!method->handle(request)) {
        return false;
    }
    if ((method->flags & METHOD_EDITS) && !request->busy) {
        json_put_number(request->result, "revision", (double)request->world->revision);
    }
    return true;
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
    *err = request->session->refusal;
}

struct request *request_create(struct session *session, struct wire_frame frame)
{
    struct request *request = memory_zeroed(1, sizeof *request);
    request->session = session_hold(session);
    request->frame = frame;
    request->arrived = clock_now();
    request->late = session->service->draining;
    if (frame.skipped || !charge_for_parsing(request)) {
        refuse(request);
    } else if (frame.header.size > INLINE_HEADER_BYTES) {
        request_defer(request, parse, request_begin);
    } else {
        parse(request);
        request->then = request_begin;
    }
    return request;
}

bool request_is_capture(const struct request *request)
{
    return !failed(request) && (request->method->flags & METHOD_CAPTURE);
}

double request_deadline(const struct request *request)
{
    if (request->busy || !request_is_capture(request)) {
        return INFINITY;
    }
    double seconds = cJSON_GetNumberValue(json_get(request->params, "deadline_s"));
    return seconds >= 0 && seconds <= LIMIT_DEADLINE ? request->arrived + seconds : INFINITY;
}

bool request_overtakes(const struct request *request)
{
    return !request->busy && request->method && (request->method->flags & METHOD_OVERTAKES);
}

void request_step(struct request *request)
{
    if (!request->session->greeted && request->error.code != ERROR_BAD_JSON &&
        (!request->method || request->method->handle != handle_hello)) {
        error_set(&request->error, ERROR_BAD_FRAME, "the first request must be 'hello'");
    }
    request_fn *then = request->then;
    request->then = NULL;
    if (then && !failed(request)) {
        then(request);
    }
}

static void free_contents(uv_work_t *entry)
{
    struct request *request = entry->data;
    cJSON_Delete(request->root);
    wire_frame_finish(&request->frame);
    if (request->weight > TRIMMED_WEIGHT) {
        malloc_trim(0); // Or each of libuv's threads would keep the largest tree that it has made.
    }
}

static void free_request(uv_work_t *entry, int status)
{
    (void)status;
    free(entry->data);
}

static void destroy(struct request *request)
{
    struct session *session = request->session;
    if (request->finish_state) {
        request->finish_state(request);
    }
    free(request->state);
    message_destroy(request->reply);
    ledger_refund(&session->memory, request->frame.size);
    refund_parsing(request);
    request->pool_entry.data = request;
    if (request->frame.header.size > INLINE_HEADER_BYTES) {
        uv_queue_work(session->service->loop, &request->pool_entry, free_contents, free_request);
    } else {
        free_contents(&request->pool_entry);
        free(request);
    }
    session_release(session);
}

static void send_failure(struct request *request)
{
    struct session *session = request->session;
    const struct error *err = &request->error;
    log_line(LOG_DEBUG, "session %s: %s", session->label, err->message);
    bool identified = request->has_id && err->code != ERROR_BAD_FRAME;
    if (identified) {
        message_send_error(session, "id", request->id, err);
    }
    if (!session->greeted) {
        session->refused = identified;
        session_close(session, err);
    } else if (!identified && !request->wants_silence) {
        message_send_complaint(session, err, false);
    }
}

void request_answer(struct request *request)
{
    struct session *session = request->session;
    if (failed(request)) {
        send_failure(request);
    } else if (request->has_id && !request->answered_elsewhere) {
        json_close_object(request->result);
        message_send(session, request->reply);
        request->reply = NULL;
    }
    // After `unknown_model` the client uploads the rest and tries again.
    if (request->method && (request->method->flags & METHOD_CLAIMS) &&
        request->error.code != ERROR_UNKNOWN_MODEL) {
        store_release_uploads(&session->service->store, &session->scope);
    }
    destroy(request);
}

void request_abandon(struct request *request)
{
    atomic_store(&request->abandoned, true);
    if (!request->busy) {
        destroy(request);
    }
}

void request_resume(struct request *request, request_fn *then)
{
    request->busy = false;
    request->then = then;
    if (atomic_load(&request->abandoned)) {
        destroy(request);
    } else {
        session_advance(request->session);
    }
}

static void run_work(uv_work_t *entry)
{
    struct request *request = entry->data;
    if (!atomic_load(&request->abandoned)) {
        request->work(request);
    }
}

static void after_work(uv_work_t *entry, int status)
{
    (void)status;
    struct request *request = entry->data;
    if (request->after_work) {
        request->after_work(request);
    }
    request_resume(request, request->then);
}

bool request_defer(struct request *request, request_fn *work, request_fn *then)
{
    request->busy = true;
    request->work = work;
    request->then = then;
    request->pool_entry.data = request;
    uv_queue_work(request->session->service->loop, &request->pool_entry, run_work, after_work);
    return true;
}

void *request_make_state(struct request *request, size_t size,
                         void (*finish)(struct request *request))
{
    request->finish_state = finish;
    return request->state = memory_zeroed(1, size);
}

static void on_generated(struct waiter *waiter)
{
    struct request *request = waiter->context;
    request_resume(request, request->then);
}

bool request_await_generations(struct request *request, request_fn *then)
{
    request->waiter = (struct waiter){.ready = on_generated, .context = request};
    if (!scatter_queue_wait(&request->session->service->scatter_queue, request->world->generation,
                            &request->waiter)) {
        return !then || then(request);
    }
    request->busy = true;
    request->then = then;
    return true;
}
