#include "daemon/net/peer_user.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/base/file.h"
#include "proto/endpoint.h"

enum { LOOPBACK_INDEX = 1, USUAL_OVERFLOW_UID = 65534 };

// A socket that has been closed has no inode, and then its uid is 0 whoever it belonged to.
struct owner {
    unsigned long uid, inode;
};

// One exact look-up; see sock_diag(7). With mapped addresses it finds sockets of either family.
static bool ask_sock_diag(const struct endpoint *peer, const struct endpoint *own,
                          struct owner *owner)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {{sizeof request, SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
                 {AF_INET6, IPPROTO_TCP,
                  .id = {htons(peer->port), htons(own->port), .idiag_if = LOOPBACK_INDEX,
                         .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
    memcpy(request.body.id.idiag_src, &peer->host, sizeof peer->host);
    memcpy(request.body.id.idiag_dst, &own->host, sizeof own->host);
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply;
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
    if (fd < 0) {
        return false;
    }
    bool answered = send(fd, &request, sizeof request, 0) == sizeof request &&
                    recv(fd, &reply, sizeof reply, 0) == sizeof reply &&
                    reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    close(fd);
    // If the peer has gone, the kernel offers whatever listens on its port.
    if (answered && reply.body.idiag_state != TCP_LISTEN) {
        *owner = (struct owner){.uid = reply.body.idiag_uid, .inode = reply.body.idiag_inode};
    }
    return answered;
}

// As the tables in /proc/net spell it, with the address's words from `first_word` on.
static char *spell(char *text, const struct endpoint *end, int first_word)
{
    for (int i = first_word; i < 4; i++) {
        text += sprintf(text, "%08X", end->host.s6_addr32[i]);
    }
    return text + sprintf(text, ":%04X ", end->port);
}

// Slower, for systems that lack sock_diag, such as gVisor.
static bool search_table(const char *path, int first_word, const struct endpoint *peer,
                         const struct endpoint *own, struct owner *owner)
{
    char wanted[96] = " ", line[256];
    spell(spell(wanted + 1, peer, first_word), own, first_word);
    FILE *table = fopen(path, "re");
    if (!table) {
        return false;
    }
    char *row = NULL;
    while (!row && fgets(line, sizeof line, table)) {
        row = strstr(line, wanted);
    }
    fclose(table);
    char uid[16], inode[24];
    if (!row || sscanf(row, "%*s %*s %*s %*s %*s %*s %15s %*s %23s", uid, inode) != 2) {
        return false;
    }
    *owner = (struct owner){.uid = strtoul(uid, NULL, 10), .inode = strtoul(inode, NULL, 10)};
    return true;
}

static struct owner find_owner(int socket)
{
    struct owner owner = {0};
    struct endpoint peer, own;
    if (endpoints_of(socket, &peer, &own) && !ask_sock_diag(&peer, &own, &owner) &&
        !(IN6_IS_ADDR_V4MAPPED(&peer.host) &&
          search_table("/proc/net/tcp", 3, &peer, &own, &owner))) {
        search_table("/proc/net/tcp6", 0, &peer, &own, &owner);
    }
    return owner;
}

// A user namespace shows all the users that it does not map under one uid.
static bool stands_for_many(unsigned long uid)
{
    double overflow = USUAL_OVERFLOW_UID, map[3];
    file_read_numbers("/proc/sys/kernel/overflowuid", &overflow, 1);
    if ((double)uid != overflow || access("/proc/self/uid_map", F_OK) != 0) {
        return false;
    }
    return file_read_numbers("/proc/self/uid_map", map, 3) < 3 || map[2] < UINT32_MAX;
}

bool peer_user_is_ours(int socket, struct error *why)
{
    struct owner owner = find_owner(socket);
    if (owner.inode == 0) {
        return error_fail(why, ERROR_UNAUTHORIZED,
                          "the system does not say whose this connection is");
    }
    if (owner.uid != geteuid()) {
        return error_fail(why, ERROR_UNAUTHORIZED, "this connection is from uid %lu", owner.uid);
    }
    return !stands_for_many(owner.uid) ||
           error_fail(why, ERROR_UNAUTHORIZED,
                      "its user namespace shows it and all unknown users alike as uid %lu",
                      owner.uid);
}
