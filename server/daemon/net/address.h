// Socket addresses, IPv4 and IPv6.
#pragma once
#include <sys/socket.h>

#include "core/base/error.h"

struct address_text {
    char text[64];
};

// Blocks while a name is looked up. Of several addresses it prefers IPv4.
bool address_resolve(const char *host, int port, struct sockaddr_storage *address,
                     struct error *err);

bool address_is_loopback(const struct sockaddr_storage *address);
int address_port(const struct sockaddr_storage *address);
struct address_text address_host(const struct sockaddr_storage *address);
struct address_text address_with_port(const struct sockaddr_storage *address);
