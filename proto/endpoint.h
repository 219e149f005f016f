// The two ends of a TCP connection, alike for IPv4 and IPv6.
#pragma once
#include <netinet/in.h>
#include <stdbool.h>
#include <sys/socket.h>

struct endpoint {
    struct in6_addr host; // IPv4 is mapped.
    uint16_t port;
};

// The first member is the largest.
union socket_address {
    struct sockaddr_in6 six;
    struct sockaddr_in four;
    struct sockaddr any;
};

static inline struct endpoint endpoint_of(const union socket_address *address)
{
    struct endpoint end = {address->six.sin6_addr, ntohs(address->six.sin6_port)};
    if (address->any.sa_family != AF_INET6) {
        end = (struct endpoint){.port = ntohs(address->four.sin_port)};
        end.host.s6_addr32[2] = htonl(0xffff);
        end.host.s6_addr32[3] = address->four.sin_addr.s_addr;
    }
    return end;
}

// False if it is no longer connected.
static inline bool endpoints_of(int socket, struct endpoint *far, struct endpoint *near)
{
    union socket_address peer = {0}, own = {0};
    bool ok = getpeername(socket, &peer.any, &(socklen_t){sizeof peer}) == 0 &&
              getsockname(socket, &own.any, &(socklen_t){sizeof own}) == 0;
    *far = endpoint_of(&peer);
    *near = endpoint_of(&own);
    return ok;
}
