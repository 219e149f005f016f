#include "daemon/net/address.h"

#include <netdb.h>
#include <stdio.h>
#include <string.h>

bool address_resolve(const char *host, int port, struct sockaddr_storage *address,
                     struct error *err)
{
    char service[16];
    snprintf(service, sizeof service, "%d", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int failure = getaddrinfo(host, service, &hints, &found);
    if (failure) {
        return error_fail(err, ERROR_INVALID_ARGUMENT, "cannot find the host '%s': %s", host,
                          gai_strerror(failure));
    }
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next) {
        chosen = chosen->ai_next;
    }
    chosen = chosen->ai_family == AF_INET ? chosen : found;
    memcpy(address, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

bool address_is_loopback(const struct sockaddr_storage *address)
{
    if (address->ss_family == AF_INET) {
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == 127;
    }
    const struct in6_addr *six = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(six) || (IN6_IS_ADDR_V4MAPPED(six) && six->s6_addr[12] == 127);
}

int address_port(const struct sockaddr_storage *address)
{
    return ntohs(address->ss_family == AF_INET ? ((const struct sockaddr_in *)address)->sin_port
                                               : ((const struct sockaddr_in6 *)address)->sin6_port);
}

struct address_text address_host(const struct sockaddr_storage *address)
{
    struct address_text host = {"unknown"};
    getnameinfo((const struct sockaddr *)address, sizeof *address, host.text, sizeof host.text,
                NULL, 0, NI_NUMERICHOST);
    return host;
}

struct address_text address_with_port(const struct sockaddr_storage *address)
{
    struct address_text both;
    snprintf(both.text, sizeof both.text, address->ss_family == AF_INET ? "%.50s:%d" : "[%.50s]:%d",
             address_host(address).text, address_port(address));
    return both;
}
