#include "daemon/session/shared_buffers.h"

#include <sodium.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { MOST_SHARING_SESSIONS = 128 }; // Each takes a descriptor, and a mapping in every worker.

struct loans {
    struct service *service;
    uint64_t session;
    struct arena arena;
    ARRAY(struct arena_extent) lent; // Oldest first.
    uint64_t oldest;                 // The number of the first of them.
};

bool loans_are_possible(const struct service *service)
{
    return service->sharing_sessions < MOST_SHARING_SESSIONS && prctl(PR_GET_DUMPABLE) == 1;
}

struct loans *loans_create(struct service *service, uint64_t session, struct json_writer *offer,
                           struct error *err)
{
    // By the key a client knows that it has found this process, and not one with the same number.
    uint8_t noise[16];
    char key[33], name[48];
    randombytes_buf(noise, sizeof noise);
    snprintf(name, sizeof name, "lenscast-%s",
             sodium_bin2hex(key, sizeof key, noise, sizeof noise));
    size_t size = MIN((size_t)service->options->session_reply_mb << 19, service->lent.limit);
    struct loans loans = {service, session, .oldest = 1};
    if (!arena_init(&loans.arena, name, size, err)) {
        error_set(err, ERROR_LIMIT_EXCEEDED, "the system has no shared memory to spare");
        return NULL;
    }
    service->sharing_sessions++;
    json_put_number(offer, "pid", getpid());
    json_put_number(offer, "fd", loans.arena.fd);
    json_put_text(offer, "key", key);
    return memory_copy(&loans, sizeof loans);
}

void loans_give(struct loans *loans, uint64_t block, size_t bytes)
{
    arena_give(&loans->arena, block, bytes);
    ledger_refund(&loans->service->lent, bytes);
}

// The first word, which no block covers, is the client's: the lowest loan that it has yet to read,
// or 0 until it has mapped the memory. A false one spoils only its own pictures.
static bool take_back(struct loans *loans)
{
    uint64_t unread = atomic_load((_Atomic uint64_t *)loans->arena.base);
    size_t count = unread > loans->oldest ? MIN(unread - loans->oldest, loans->lent.count) : 0;
    if (count > 0) {
        for (size_t i = 0; i < count; i++) {
            loans_give(loans, loans->lent.items[i].offset, loans->lent.items[i].size);
        }
        loans->oldest += count;
        loans->lent.count -= count;
        memmove(loans->lent.items, loans->lent.items + count,
                loans->lent.count * sizeof *loans->lent.items);
    }
    return unread > 0;
}

uint64_t loans_take(struct loans *loans, size_t bytes, struct job_memory *memory)
{
    uint64_t block = loans && take_back(loans) && ledger_fits(&loans->service->lent, bytes)
                         ? arena_take(&loans->arena, bytes)
                         : 0;
    if (block) {
        ledger_charge(&loans->service->lent, bytes);
        *memory = (struct job_memory){loans->session, loans->arena.size, loans->arena.fd};
    }
    return block;
}

uint64_t loans_lend(struct loans *loans, uint64_t block, size_t bytes)
{
    ARRAY_PUSH(loans->lent, (struct arena_extent){block, bytes});
    return loans->oldest + loans->lent.count - 1;
}

void loans_tend(struct loans *loans)
{
    if (loans) {
        take_back(loans);
        arena_trim(&loans->arena);
    }
}

void loans_destroy(struct loans *loans)
{
    if (!loans) {
        return;
    }
    // Workers unmap it later, so the free pages go now: all of them, with the second trim.
    loans_tend(loans);
    arena_trim(&loans->arena);
    ARRAY_EACH (loans->lent, block) {
        ledger_refund(&loans->service->lent, block->size);
    }
    loans->service->sharing_sessions--;
    arena_finish(&loans->arena);
    free(loans->lent.items);
    free(loans);
}
