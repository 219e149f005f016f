// The two ends of a TCP connection, alike for IPv4 and IPv6.
#pragma once
#include <netinet/in.h>
#include <stdbool.h>
#include <sys/socket.h>

struct endpoint {
    struct in6_addr host; // IPv4 is mapped.
    uint16_t port;
};

static inline struct endpoint endpoint_of(const struct sockaddr_storage *address)
{
    if (address->ss_family == AF_INET6) {
        const struct sockaddr_in6 *six = (const struct sockaddr_in6 *)address;
        return (struct endpoint){six->sin6_addr, ntohs(six->sin6_port)};
    }
    const struct sockaddr_in *four = (const struct sockaddr_in *)address;
    struct endpoint end = {.port = ntohs(four->sin_port)};
    end.host.s6_addr32[2] = htonl(0xffff);
    end.host.s6_addr32[3] = four->sin_addr.s_addr;
    return end;
}

// False if it is no longer connected.
static inline bool endpoints_of(int socket, struct endpoint *far, struct endpoint *near)
{
    struct sockaddr_storage peer = {0}, own = {0};
    bool ok = getpeername(socket, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0 &&
              getsockname(socket, (struct sockaddr *)&own, &(socklen_t){sizeof own}) == 0;
    *far = endpoint_of(&peer);
    *near = endpoint_of(&own);
    return ok;
}
