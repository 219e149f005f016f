#include "rig.h"

#include <errno.h>
#include <linux/sockios.h>
#include <poll.h>
#include <signal.h>
#include <sodium.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/base/log.h"
#include "core/json/parse.h"
#include "daemon/capture/stream.h"
#include "daemon/rpc/peer.h"
#include "daemon/session/worlds.h"

struct rig rig;
static struct tier_settings first_tiers;
static size_t first_memory;

static void on_started(void *context, const char *failure)
{
    (void)context, (void)failure;
}

// Small allowances keep each input quick, and reach the refusals.
static void start_server(void)
{
    char *flags[] = {"",
                     "--workers=1",
                     "--memory-mb=24",
                     "--session-memory-mb=16",
                     "--model-cache-mb=0",
                     "--reply-mb=16",
                     "--session-reply-mb=4",
                     "--capture-mb=4",
                     "--terrain-mb=4",
                     "--pool-mb=8",
                     "--queue-length=4"};
    struct error err;
    signal(SIGPIPE, SIG_IGN);
    setenv("UV_THREADPOOL_SIZE", "1", 1); // So that an input does the same each time.
    log_set_level(LOG_ERROR);
    uv_loop_init(&rig.loop);
    static const struct service_events events = {.started = on_started};
    struct service_params params = {.loop = &rig.loop,
                                    .options = &rig.options,
                                    .worker_program = "",
                                    .events = &events,
                                    .on_tier_notice = streams_notice};
    if (sodium_init() < 0 || !options_parse(&rig.options, COUNT_OF(flags), flags, &err) ||
        !service_start(&rig.service, &params, &err)) {
        rig_fail("the server cannot start");
    }
    uv_run(&rig.loop, UV_RUN_NOWAIT);
    first_tiers = rig.service.tiers.settings;
    first_memory = rig.service.memory.used;
}

struct connection *rig_dial(void)
{
    int sockets[2];
    if (!rig.service.loop) {
        start_server();
    }
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets) != 0) {
        rig_fail("socketpair: %s", strerror(errno));
    }
    rig.socket = sockets[0];
    rig.reader = (struct frame_reader){.limit = SIZE_MAX};
    rig.native = false;
    return connection_adopt(&rig.loop, sockets[1]);
}

void rig_connect(void)
{
    rpc_peer_open(&rig.service, rig_dial(), false);
    rig.native = true;
}

void rig_check_json(struct bytes text)
{
    struct error err;
    cJSON *root = json_parse(text, &err);
    const cJSON *code = cJSON_GetObjectItem(cJSON_GetObjectItem(root, "error"), "code");
    if (!root || (code && strcmp(code->valuestring, "internal") == 0)) {
        rig_fail("%s: %.*s", root ? "a fault" : err.message, (int)text.size, text.data);
    }
    if (getenv("FUZZ_SHOW")) {
        printf("%.*s\n", (int)MIN(text.size, 300), text.data);
    }
    cJSON_Delete(root);
}

static void take_replies(struct frame_span input)
{
    for (enum frame_status status;
         (status = frame_reader_feed(&rig.reader, &input)) != FRAME_PARTIAL;) {
        if (status == FRAME_COMPLETE) {
            wire_frame_finish(&rig.reply);
            rig.reply = frame_reader_take(&rig.reader);
            rig_check_json((struct bytes){rig.reply.header.data, rig.reply.header.size});
        } else if (status != FRAME_ANNOUNCED) {
            rig_fail("the server sent what is not a frame");
        }
    }
}

static void turn(void)
{
    static uint8_t piece[1 << 16];
    struct pollfd events[] = {{.fd = uv_backend_fd(&rig.loop), .events = POLLIN},
                              {.fd = rig.socket, .events = POLLIN}};
    if (rig.loop.active_reqs.count > 0 && uv_backend_timeout(&rig.loop) != 0) {
        poll(events, COUNT_OF(events), 1);
    }
    uv_run(&rig.loop, UV_RUN_NOWAIT);
    for (ssize_t count; (count = read(rig.socket, piece, sizeof piece)) > 0;) {
        take_replies((struct frame_span){piece, rig.native ? (size_t)count : 0});
    }
}

void rig_send_bytes(struct bytes bytes)
{
    for (size_t done = 0; done < bytes.size && rig.service.sessions;) {
        ssize_t count = write(rig.socket, bytes.data + done, bytes.size - done);
        done += (size_t)MAX(count, 0);
        if (done < bytes.size) {
            turn();
        }
    }
}

void rig_send(struct bytes header, span_list attachments)
{
    size_t size = FRAME_PREFIX_BYTES + attachments.count * FRAME_SIZE_BYTES;
    uint8_t *prefix = memory_resize(NULL, size, 1);
    frame_write_prefix(prefix, header.size, attachments.items, (uint32_t)attachments.count);
    rig_send_bytes((struct bytes){prefix, size});
    free(prefix);
    rig_send_bytes(header);
    ARRAY_EACH (attachments, attachment) {
        rig_send_bytes((struct bytes){attachment->data, attachment->size});
    }
}

void rig_settle(void)
{
    for (int unread = 1;
         rig.service.sessions && (unread > 0 || !session_is_idle(rig.service.sessions));) {
        turn();
        ioctl(rig.socket, SIOCOUTQ, &unread);
    }
}

bool rig_ask(const char *method, const span_list *attachments, const char *params, ...)
{
    char *header = NULL;
    size_t size = 0;
    FILE *text = open_memstream(&header, &size);
    va_list values;
    va_start(values, params);
    fprintf(text, "{\"id\":0,\"method\":\"%s\",\"params\":{", method);
    vfprintf(text, params, values);
    fputs("}}", text);
    va_end(values);
    fclose(text);
    wire_frame_finish(&rig.reply);
    rig.reply = (struct wire_frame){0};
    rig_send((struct bytes){(uint8_t *)header, size}, attachments ? *attachments : (span_list){0});
    free(header);
    rig_settle();
    const struct frame_span *reply = &rig.reply.header;
    return reply->size > 0 && memmem(reply->data, MIN(reply->size, 32), "\"result\"", 8);
}

void rig_hang_up(void)
{
    close(rig.socket);
    rig.socket = -1;
    frame_reader_finish(&rig.reader);
    // A job that a worker already has takes one more turn, and closing a handle another.
    for (int quiet = 0; quiet < 3;) {
        turn();
        quiet = rig.service.sessions || rig.loop.active_reqs.count > 0 ? 0 : quiet + 1;
    }
}

void rig_leave(void)
{
    struct service *service = &rig.service;
    rig_hang_up();
    worlds_delete_all(service, NULL);
    store_trim(&service->store);
    if (service->memory.used != first_memory || service->replies.used > 0) {
        rig_fail("%zd bytes of worlds and %zu of replies are still charged",
                 (ssize_t)(service->memory.used - first_memory), service->replies.used);
    }
    // Each input finds the server as the first did.
    service->tiers.settings = first_tiers;
    service->last_world = service->last_stream = service->last_state = 0;
}
