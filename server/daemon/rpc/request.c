#include "daemon/rpc/request.h"
#include "daemon/rpc/kept_files.h"

#include <malloc.h>

#include "core/base/log.h"
#include "daemon/session/sessions.h"
#include "daemon/session/worlds.h"

enum { TRIMMED_WEIGHT = 64 << 20 };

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

bool request_is_capture(const struct request *request)
{
    return !request_failed(request) && (request->method->flags & METHOD_CAPTURE);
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
    if (request->frame.header.size > REQUEST_INLINE_BYTES) {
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
        request->client->refused = identified;
        session_close(session, err);
    } else if (!identified && !request->wants_silence) {
        message_send_complaint(session, err, false);
    }
}

void request_answer(struct request *request)
{
    struct session *session = request->session;
    if (request_failed(request)) {
        send_failure(request);
    } else if (request->has_id && !request->answered_elsewhere) {
        json_close_object(request->result);
        message_send(session, request->reply);
        request->reply = NULL;
    }
    // After `unknown_model` the client uploads the rest and tries again.
    if ((request->claims || (request->method && (request->method->flags & METHOD_CLAIMS))) &&
        request->error.code != ERROR_UNKNOWN_MODEL) {
        store_release_uploads(&session->service->store, &session->scope);
        kept_files_release(session, &request->client->kept_files);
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

struct object *request_find(struct request *request, object_finder *find)
{
    const char *name = NULL;
    return json_name(request->params, "name", &name, &request->error)
               ? find(request->world, name, &request->error)
               : NULL;
}
