// Runs generations off the loop thread, each after the one before it, and tells those who wait.
#pragma once
#include <uv.h>

#include "daemon/world/generation.h"

struct session;

// Zero is not waiting.
struct waiter {
    struct generation *generation;
    void (*ready)(struct waiter *waiter); // Called once, never from grower_wait.
    void *context;
    struct waiter *prev, *next;
};

// Zero it, and set `loop`.
struct grower {
    uv_loop_t *loop;
    struct growth *growths;
    struct waiter *waiters;
};

// `owner` is the session whose memory the generation's chunks are, or NULL.
void grower_submit(struct grower *grower, struct generation *generation, struct session *owner);

// False if the generation is done already.
bool grower_wait(struct grower *grower, struct generation *generation, struct waiter *waiter);

// False if it was not waiting.
bool grower_cancel(struct grower *grower, struct waiter *waiter);
