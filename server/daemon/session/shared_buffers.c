#include "daemon/session/shared_buffers.h"

#include <sodium.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { MOST_SHARING_SESSIONS = 128 }; // Each takes a descriptor, and a mapping in every worker.

enum { KEPT_WORDS = 15 };

// The start of the memory, which no block covers. The client writes it, and false words spoil only
// its own pictures.
struct client_words {
    _Atomic uint64_t unread;           // The lowest loan that it has yet to read; 0 for no sharing.
    _Atomic uint64_t kept[KEPT_WORDS]; // Lower ones that it is still using.
};

struct loan {
    uint64_t number, offset, size;
};

struct shared_buffers {
    struct service *service;
    uint64_t session;
    struct arena arena;
    ARRAY(struct loan) lent; // Oldest first.
    uint64_t loans;          // So far.
};

bool shared_buffers_are_possible(const struct service *service)
{
    return service->sharing_sessions < MOST_SHARING_SESSIONS && prctl(PR_GET_DUMPABLE) == 1;
}

struct shared_buffers *shared_buffers_create(struct service *service, uint64_t session,
                                             struct json_writer *offer, struct error *err)
{
    // By the key a client knows that it has found this process, and not one with the same number.
    uint8_t noise[16];
    char key[33], name[48];
    randombytes_buf(noise, sizeof noise);
    snprintf(name, sizeof name, "lenscast-%s",
             sodium_bin2hex(key, sizeof key, noise, sizeof noise));
    size_t size = MIN((size_t)service->options->session_reply_mb << 19, service->lent.limit);
    struct shared_buffers buffers = {.service = service, .session = session};
    if (!arena_init(&buffers.arena, name, size, err)) {
        error_set(err, ERROR_LIMIT_EXCEEDED, "the system has no shared memory to spare");
        return NULL;
    }
    service->sharing_sessions++;
    json_put_number(offer, "pid", getpid());
    json_put_number(offer, "fd", buffers.arena.fd);
    json_put_text(offer, "key", key);
    return memory_copy(&buffers, sizeof buffers);
}

void shared_buffers_give(struct shared_buffers *buffers, uint64_t block, size_t bytes)
{
    arena_give(&buffers->arena, block, bytes);
    ledger_refund(&buffers->service->lent, bytes);
}

static bool is_kept(const struct client_words *words, uint64_t loan)
{
    bool kept = false;
    for (int i = 0; i < KEPT_WORDS; i++) {
        kept |= words->kept[i] == loan;
    }
    return kept;
}

// Returns whether the client wants more.
static bool take_back(struct shared_buffers *buffers)
{
    const struct client_words *words = arena_at(&buffers->arena, 0);
    uint64_t unread = words->unread;
    size_t count = 0;
    ARRAY_EACH (buffers->lent, loan) {
        if (loan->number >= unread || is_kept(words, loan->number)) {
            buffers->lent.items[count++] = *loan;
        } else {
            shared_buffers_give(buffers, loan->offset, loan->size);
        }
    }
    buffers->lent.count = count;
    return unread > 0;
}

uint64_t shared_buffers_take(struct shared_buffers *buffers, size_t bytes,
                             struct job_memory *memory)
{
    uint64_t block = buffers && take_back(buffers) && ledger_fits(&buffers->service->lent, bytes)
                         ? arena_take(&buffers->arena, bytes)
                         : 0;
    if (block) {
        ledger_charge(&buffers->service->lent, bytes);
        *memory = (struct job_memory){
            .session = buffers->session, .size = buffers->arena.size, .fd = buffers->arena.fd};
    }
    return block;
}

uint64_t shared_buffers_lend(struct shared_buffers *buffers, uint64_t block, size_t bytes)
{
    ARRAY_PUSH(buffers->lent, (struct loan){++buffers->loans, block, bytes});
    return buffers->loans;
}

bool shared_buffers_are_plentiful(const struct service *service)
{
    return service->lent.used <= service->lent.limit / 2;
}

void shared_buffers_tend(struct shared_buffers *buffers)
{
    if (buffers) {
        take_back(buffers);
        arena_trim(&buffers->arena);
    }
}

void shared_buffers_destroy(struct shared_buffers *buffers)
{
    if (!buffers) {
        return;
    }
    // Workers unmap it later, so the free pages go now: all of them, with the second trim.
    shared_buffers_tend(buffers);
    arena_trim(&buffers->arena);
    ARRAY_EACH (buffers->lent, block) {
        ledger_refund(&buffers->service->lent, block->size);
    }
    buffers->service->sharing_sessions--;
    arena_finish(&buffers->arena);
    free(buffers->lent.items);
    free(buffers);
}
