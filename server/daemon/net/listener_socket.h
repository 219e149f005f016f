// A TCP port that is taken early, so that a clash is found at once, and listened on later.
#pragma once
#include <uv.h>

#include "daemon/net/address.h"

struct listener_socket {
    uv_tcp_t tcp;
    struct sockaddr_storage address; // Binding fills in a port of 0.
    const char *flag;                // That chooses the port.
};

// Call after initialising `tcp` and setting `address`.
bool listener_socket_bind(struct listener_socket *listener, const char *flag, struct error *err);

bool listener_socket_start(struct listener_socket *listener, uv_connection_cb on_connection,
                           struct error *err);
