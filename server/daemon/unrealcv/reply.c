#include "daemon/unrealcv/reply.h"

#include <stdarg.h>
#include <utlist.h>

#include "core/base/text.h"
#include "daemon/schema/read.h"
#include "daemon/session/worlds.h"
#include "daemon/unrealcv/names.h"
#include "daemon/world/outdoors/refresh.h"

void ucv_reply_reserve(struct ucv_reply *reply, size_t bytes)
{
    ledger_refund(&reply->session->replies, reply->charge);
    reply->charge = sizeof *reply + bytes;
    ledger_charge(&reply->session->replies, reply->charge);
}

struct ucv_reply *ucv_reply_create(struct session *session, struct ucv_reply **queue,
                                   struct bytes id)
{
    struct ucv_reply *reply = memory_zeroed(1, sizeof *reply);
    reply->session = session_hold(session);
    memcpy(reply->head + UCV_HEADER_BYTES, id.data, id.size);
    reply->head_size = UCV_HEADER_BYTES + id.size;
    DL_APPEND(*queue, reply);
    return reply;
}

void ucv_say(struct ucv_reply *reply, const char *format, ...)
{
    for (size_t room = 64;;) {
        ARRAY_RESERVE(reply->body, reply->body.count + room);
        va_list values;
        va_start(values, format);
        size_t size =
            (size_t)vsnprintf(reply->body.items + reply->body.count, room, format, values);
        va_end(values);
        if (size < room) {
            reply->body.count += size;
            return;
        }
        room = size + 1;
    }
}

void ucv_say_vector(struct ucv_reply *reply, struct vec3 vector, int decimals, const char *gap)
{
    const double values[3] = {vector.x, vector.y, vector.z}, least = 0.5 * pow(10, -decimals);
    for (int i = 0; i < 3; i++) { // Never "-0.000".
        ucv_say(reply, "%s%.*f", i > 0 ? gap : "", decimals,
                fabs(values[i]) < least ? 0 : values[i]);
    }
}

void ucv_say_name(struct ucv_reply *reply, const char *name)
{
    struct ucv_word word;
    ucv_name_to_word(name, &word);
    ucv_say(reply, "%s", word.text);
}

static void release_holds(struct ucv_reply *reply)
{
    reply->session->capture_count -= reply->capture != NULL;
    capture_abandon(reply->capture);
    store_hold(&reply->session->service->store, reply->asset, -1);
    reply->capture = NULL;
    reply->asset = NULL;
}

static void destroy(struct ucv_reply *reply)
{
    release_holds(reply);
    ledger_refund(&reply->session->replies, reply->charge);
    session_release(reply->session);
    free(reply->body.items);
    free(reply->state);
    free(reply);
}

void ucv_reply_settle(struct ucv_reply *reply)
{
    if (reply->stage == UCV_WORKING) {
        return;
    }
    reply->stage = UCV_READY;
    release_holds(reply);
    if (reply->error.code != ERROR_NONE) {
        text_make_printable(reply->error.message);
        reply->in_turn = NULL;
        reply->body.count = 0;
        ucv_say(reply, "error %s", reply->error.message);
    } else if (reply->body.count == 0 && !reply->may_be_empty) {
        ucv_say(reply, "ok");
    }
    ucv_reply_reserve(reply, reply->body.capacity);
}

static void on_rendered(void *context, const struct error *err)
{
    struct ucv_reply *reply = context;
    reply->stage = UCV_READY;
    if (err) {
        reply->error = *err;
    } else {
        reply->step(reply);
    }
    ucv_reply_settle(reply);
    session_advance(reply->session);
}

bool ucv_reply_capture(struct ucv_reply *reply, uint64_t world_number,
                       const struct placed_camera *camera, enum pass pass, ucv_step *then)
{
    struct session *session = reply->session;
    struct error *err = &reply->error;
    struct capture_params params = {.session = session,
                                    .world = world_number,
                                    .state.world = worlds_find(session, world_number, err),
                                    .cameras = camera,
                                    .count = 1,
                                    .class = TASK_EXACT,
                                    .finished = on_rendered,
                                    .context = reply};
    read_format(&(cJSON){.type = cJSON_Object}, &params.format, err);
    params.format.passes = 1u << pass;
    if (!params.state.world || !refresh_owed(params.state.world, err) ||
        !capture_check(&params, err)) {
        return false;
    }
    reply->stage = UCV_RENDERING;
    reply->step = then;
    reply->capture = capture_start(&params);
    session->capture_count++;
    ucv_reply_reserve(reply, reply->charge + sizeof(struct capture) + sizeof(struct capture_view));
    scheduler_dispatch(&session->service->scheduler);
    return true;
}

const void *ucv_reply_pixels(const struct ucv_reply *reply, enum pass pass)
{
    return arena_at(&reply->session->service->frame_arena,
                    reply->capture->views[0].task.job.outputs[pass]);
}

static void run_work(uv_work_t *entry)
{
    struct ucv_reply *reply = entry->data;
    reply->step(reply);
}

static void after_work(uv_work_t *entry, int status)
{
    (void)status;
    struct ucv_reply *reply = entry->data;
    struct session *session = session_hold(reply->session);
    reply->stage = UCV_READY;
    (session->connection ? ucv_reply_settle : destroy)(reply);
    session_proceed(session);
}

void ucv_reply_defer(struct ucv_reply *reply, ucv_step *work)
{
    reply->stage = UCV_WORKING;
    reply->step = work;
    reply->pool_entry.data = reply;
    uv_queue_work(reply->session->service->loop, &reply->pool_entry, run_work, after_work);
}

static void on_sent(void *context)
{
    struct ucv_reply *sent = context, *reply, *next;
    struct session *session = session_hold(sent->session);
    session->unsent--;
    DL_FOREACH_SAFE (sent, reply, next) {
        destroy(reply);
    }
    session_proceed(session);
}

void ucv_replies_flush(struct ucv_reply **queue)
{
    ARRAY(uv_buf_t) buffers = {0};
    struct ucv_reply *sent = NULL, *reply;
    while ((reply = *queue) && reply->stage == UCV_READY) {
        if (reply->in_turn) {
            ucv_reply_defer(reply, reply->in_turn);
            reply->in_turn = NULL;
            break;
        }
        DL_DELETE(*queue, reply);
        DL_APPEND(sent, reply);
        ucv_write_header(reply->head, reply->head_size - UCV_HEADER_BYTES + reply->body.count);
        ARRAY_PUSH(buffers, (uv_buf_t){(char *)reply->head, reply->head_size});
        if (reply->body.count > 0) {
            ARRAY_PUSH(buffers, (uv_buf_t){reply->body.items, reply->body.count});
        }
    }
    if (sent) {
        sent->session->unsent++;
        connection_send_bytes(sent->session->connection, buffers.items, buffers.count, on_sent,
                              sent);
    }
    free(buffers.items);
}

void ucv_replies_drop(struct ucv_reply **queue)
{
    struct ucv_reply *reply, *next;
    DL_FOREACH_SAFE (*queue, reply, next) {
        if (reply->stage != UCV_WORKING) { // Those end in after_work.
            destroy(reply);
        }
    }
    *queue = NULL;
}
