#include "daemon/net/listener_socket.h"

enum { BACKLOG = 1024 };

static bool check(const struct listener_socket *listener, int failure, struct error *err)
{
    bool taken = failure == UV_EADDRINUSE;
    return failure == 0 ||
           error_fail(err, ERROR_INTERNAL, "cannot listen on %s port %d: %s%s%s",
                      address_host(&listener->address).text, address_port(&listener->address),
                      uv_strerror(failure), taken ? "; choose another with " : "",
                      taken ? listener->flag : "");
}

bool listener_socket_bind(struct listener_socket *listener, const char *flag, struct error *err)
{
    struct sockaddr *address = (struct sockaddr *)&listener->address;
    listener->flag = flag;
    // libuv holds back a port that is in use until the next call on the handle.
    return check(listener, uv_tcp_bind(&listener->tcp, address, 0), err) &&
           check(listener,
                 uv_tcp_getsockname(&listener->tcp, address, &(int){sizeof listener->address}),
                 err);
}

bool listener_socket_start(struct listener_socket *listener, uv_connection_cb on_connection,
                           struct error *err)
{
    return check(listener, uv_listen((uv_stream_t *)&listener->tcp, BACKLOG, on_connection), err);
}
