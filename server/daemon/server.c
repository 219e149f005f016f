#include "daemon/server.h"

#include <fcntl.h>
#include <malloc.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#include "core/base/clock.h"
#include "core/base/log.h"
#include "daemon/capture/stream.h"
#include "daemon/net/listener_socket.h"
#include "daemon/rpc/peer.h"
#include "daemon/session/sessions.h"
#include "daemon/unrealcv/peer.h"

enum { TEND_MS = 1000, DRAIN_STEP_MS = 10, TRIM_S = 30 };

struct server {
    uv_loop_t loop;
    const struct options *options;
    struct service service;
    struct listener_socket listener, unrealcv_listener;
    struct tls_context *tls; // Of `listener`, or NULL.
    struct ucv_port unrealcv;
    uv_signal_t signals[2];
    uv_pipe_t parent;
    uv_timer_t tending, draining;
    double drain_deadline, trimmed_at;
    bool stopped, failed;
    struct error failure;
};

static void close_handle(void *handle)
{
    if (!uv_is_closing(handle)) {
        uv_close(handle, NULL);
    }
}

// Ends every stream, and closes the sessions that have nothing left to do, or `all` of them.
static void close_sessions(struct service *service, bool all)
{
    struct error err;
    error_set(&err, ERROR_SHUTTING_DOWN, "the server is stopping");
    struct session *session, *next;
    DL_FOREACH_SAFE (service->sessions, session, next) {
        streams_end_all(session, &err);
        if (all || session_is_idle(session)) {
            session_close(session, &err);
        }
    }
}

static void stop(struct server *server)
{
    if (server->stopped) {
        return;
    }
    server->stopped = true;
    close_sessions(&server->service, true);
    service_stop(&server->service);
    void *handles[] = {&server->listener.tcp, &server->unrealcv_listener.tcp, &server->parent,
                       &server->tending, &server->draining};
    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        close_handle(handles[i]);
    }
    // The signals stay caught, so that a late one does not change the exit status.
    uv_unref((uv_handle_t *)&server->signals[0]);
    uv_unref((uv_handle_t *)&server->signals[1]);
}

static void on_drain_step(uv_timer_t *timer)
{
    struct server *server = timer->data;
    close_sessions(&server->service, false);
    if (!server->service.sessions || clock_now() >= server->drain_deadline) {
        stop(server);
    }
}

static void begin_draining(struct server *server, double seconds)
{
    if (!server->stopped) {
        server->drain_deadline = clock_now() + seconds;
        server->service.draining = true;
        close_handle(&server->listener.tcp);
        close_handle(&server->unrealcv_listener.tcp);
        uv_timer_start(&server->draining, on_drain_step, 0, DRAIN_STEP_MS);
    }
}

static void fail(struct server *server, const char *why)
{
    server->failed = true;
    error_set(&server->failure, ERROR_INTERNAL, "%s", why);
    begin_draining(server, 0);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct server *server = handle->data;
    bool again = server->service.draining;
    log_line(LOG_INFO, "stopping%s on %s", again ? " at once" : "",
             number == SIGINT ? "SIGINT" : "SIGTERM");
    begin_draining(server, again ? 0 : server->options->drain_s);
}

static void on_parent_room(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)handle, (void)suggested;
    static char ignored[64];
    *buffer = uv_buf_init(ignored, sizeof ignored);
}

static void on_parent_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer)
{
    (void)buffer;
    if (count < 0) {
        log_line(LOG_INFO, "stopping, as the parent has gone");
        uv_read_stop(stream);
        begin_draining(stream->data, 0);
    }
}

static struct connection *accept_client(uv_stream_t *listener, int status, struct tls_context *tls)
{
    const struct server *server = listener->data;
    return status == 0 ? connection_accept(listener, server->options->keepalive_s, tls) : NULL;
}

static void on_connection(uv_stream_t *listener, int status)
{
    struct server *server = listener->data;
    struct connection *connection = accept_client(listener, status, server->tls);
    if (connection) {
        rpc_peer_open(&server->service, connection, false);
    }
}

static void on_unrealcv_connection(uv_stream_t *listener, int status)
{
    struct server *server = listener->data;
    struct connection *connection = accept_client(listener, status, NULL);
    if (connection) {
        ucv_peer_open(&server->unrealcv, &server->service, connection);
    }
}

static void announce(const struct server *server)
{
    const struct service *service = &server->service;
    const struct pool *pool = &service->scheduler.pool;
    const struct sockaddr_storage *address = &server->listener.address,
                                  *unrealcv = &server->unrealcv_listener.address;
    char more[32] = "";
    log_line(LOG_INFO, "listening on %s%s with %d worker%s on %s", address_with_port(address).text,
             server->tls ? " through TLS," : "", pool->general, pool->general == 1 ? "" : "s",
             pool->device.name);
    if (service->unrealcv_port) {
        bool local = address_is_loopback(unrealcv);
        log_line(local ? LOG_INFO : LOG_WARNING, "serving UnrealCV clients on %s%s",
                 address_with_port(unrealcv).text, local ? "" : ", where anyone is let in");
        snprintf(more, sizeof more, ", \"unrealcv_port\": %d", service->unrealcv_port);
    }
    int fd = service->options->ready_fd;
    if (fd >= 0) {
        dprintf(fd, "{\"host\": \"%s\", \"port\": %d, \"pid\": %d%s}\n", address_host(address).text,
                address_port(address), (int)getpid(), more);
    }
    if (fd > STDERR_FILENO) {
        close(fd);
    }
}

static void let_clients_in(struct server *server)
{
    struct error err;
    if (listener_socket_start(&server->listener, on_connection, &err) &&
        (!server->service.unrealcv_port ||
         listener_socket_start(&server->unrealcv_listener, on_unrealcv_connection, &err))) {
        announce(server);
    } else {
        fail(server, err.message);
    }
}

static void on_set_up(void *context, bool done)
{
    struct server *server = context;
    if (server->service.draining) {
        return;
    }
    if (done) {
        let_clients_in(server);
    } else {
        fail(server, "stopping, as the set-up failed");
    }
}

static void on_started(void *context, const char *failure)
{
    struct server *server = context;
    int setup_fd = server->options->setup_fd;
    if (failure) {
        fail(server, failure);
    } else if (setup_fd < 0) {
        on_set_up(server, true);
    } else {
        struct connection *connection = connection_adopt(&server->loop, setup_fd);
        if (connection) {
            rpc_peer_open(&server->service, connection, true);
        } else {
            fail(server, "--setup-fd is not a connected socket");
        }
    }
}

static void on_tend(uv_timer_t *timer)
{
    struct server *server = timer->data;
    service_tend(&server->service);
    // Or the heap would stay as large as the busiest moment left it.
    if (clock_now() - server->trimmed_at >= TRIM_S) {
        server->trimmed_at = clock_now();
        malloc_trim(0);
    }
}

static bool bind_listener(struct server *server, struct error *err)
{
    const struct options *options = server->options;
    struct listener_socket *listener = &server->listener;
    if (!address_resolve(options->host, options->port, &listener->address, err)) {
        return false;
    }
    if (!address_is_loopback(&listener->address) && !options->token_file &&
        !options->allow_unauthenticated) {
        return error_fail(err, ERROR_INVALID_ARGUMENT,
                          "listening on %s lets other machines in; give --token-file FILE, or "
                          "--allow-unauthenticated to let anyone in",
                          options->host);
    }
    return (!options->tls_cert ||
            (server->tls = tls_context_create(options->tls_cert, options->tls_key, err))) &&
           listener_socket_bind(listener, "--port", err);
}

// That protocol has no token, so it follows neither --host nor --token-file.
static bool bind_unrealcv(struct server *server, struct error *err)
{
    const struct options *options = server->options;
    struct listener_socket *listener = &server->unrealcv_listener;
    bool ok = address_resolve(options->unrealcv_host ? options->unrealcv_host : "127.0.0.1",
                              options->unrealcv_port, &listener->address, err) &&
              listener_socket_bind(listener, "--unrealcv-port", err) &&
              (!options->unrealcv_dir ||
               ucv_folder_open(&server->unrealcv.folder, options->unrealcv_dir, err));
    server->unrealcv.shared = options->unrealcv_all_users || options->allow_unauthenticated ||
                              !address_is_loopback(&listener->address);
    return ok;
}

// Children must not inherit these: the other end would never see them close.
static bool claim_descriptors(const struct options *options, struct error *err)
{
    const int descriptors[] = {options->ready_fd, options->parent_fd, options->setup_fd};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++) {
        if (descriptors[i] > STDERR_FILENO && fcntl(descriptors[i], F_SETFD, FD_CLOEXEC) != 0) {
            return error_fail(err, ERROR_INVALID_ARGUMENT, "descriptor %d is not open",
                              descriptors[i]);
        }
    }
    return true;
}

static bool watch_parent(struct server *server, int fd, struct error *err)
{
    uv_handle_type type = uv_guess_handle(fd);
    return ((type == UV_NAMED_PIPE || type == UV_TCP) && uv_pipe_open(&server->parent, fd) == 0 &&
            uv_read_start((uv_stream_t *)&server->parent, on_parent_room, on_parent_read) == 0) ||
           error_fail(err, ERROR_INVALID_ARGUMENT, "--parent-fd is not a pipe that can be read");
}

static void init_handles(struct server *server)
{
    uv_tcp_init(&server->loop, &server->listener.tcp);
    uv_tcp_init(&server->loop, &server->unrealcv_listener.tcp);
    uv_pipe_init(&server->loop, &server->parent, 0);
    uv_timer_init(&server->loop, &server->tending);
    uv_timer_init(&server->loop, &server->draining);
    server->listener.tcp.data = server->unrealcv_listener.tcp.data = server->parent.data = server;
    server->tending.data = server->draining.data = server;
    for (int i = 0; i < 2; i++) {
        uv_signal_init(&server->loop, &server->signals[i]);
        server->signals[i].data = server;
        uv_signal_start(&server->signals[i], on_signal, i == 0 ? SIGINT : SIGTERM);
    }
}

static void close_any(uv_handle_t *handle, void *context)
{
    (void)context;
    close_handle(handle);
}

bool server_run(const struct options *options, const char *worker_program, struct error *err)
{
    if (!claim_descriptors(options, err)) {
        return false;
    }
    struct server *server = memory_zeroed(1, sizeof *server);
    server->options = options;
    static const struct service_events events = {.started = on_started, .set_up = on_set_up};
    struct service_params params = {.loop = &server->loop,
                                    .options = options,
                                    .worker_program = worker_program,
                                    .events = &events,
                                    .context = server,
                                    .on_tier_notice = streams_notice};
    int failure = uv_loop_init(&server->loop);
    if (failure) {
        free(server);
        return error_fail(err, ERROR_INTERNAL, "cannot start libuv: %s", uv_strerror(failure));
    }
    init_handles(server);
    bool ok = bind_listener(server, err) &&
              (options->unrealcv_port < 0 || bind_unrealcv(server, err)) &&
              (options->parent_fd < 0 || watch_parent(server, options->parent_fd, err)) &&
              service_start(&server->service, &params, err);
    if (ok) {
        if (options->unrealcv_port >= 0) {
            server->service.unrealcv_port = address_port(&server->unrealcv_listener.address);
        }
        uv_timer_start(&server->tending, on_tend, TEND_MS, TEND_MS);
        uv_run(&server->loop, UV_RUN_DEFAULT);
    }
    if (server->failed) {
        *err = server->failure;
        ok = false;
    }
    uv_walk(&server->loop, close_any, NULL);
    uv_run(&server->loop, UV_RUN_DEFAULT);
    service_finish(&server->service);
    ucv_port_finish(&server->unrealcv);
    tls_context_destroy(server->tls);
    uv_loop_close(&server->loop);
    free(server);
    return ok;
}
