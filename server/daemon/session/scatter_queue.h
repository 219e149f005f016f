// Runs generations off the loop thread, each after the one before it, and tells those who wait.
#pragma once
#include <uv.h>

#include "daemon/world/outdoors/generation.h"

struct session;

// Zero is not waiting.
struct waiter {
    struct generation *generation;
    void (*ready)(struct waiter *waiter); // Called once, never from scatter_queue_wait.
    void *context;
    struct waiter *prev, *next;
};

// {.loop = LOOP} is an empty one.
struct scatter_queue {
    uv_loop_t *loop;
    struct scatter_task *tasks;
    struct waiter *waiters;
};

// `owner` is the session whose memory the generation's chunks are, or NULL.
void scatter_queue_submit(struct scatter_queue *queue, struct generation *generation,
                          struct session *owner);

// False if the generation is done already.
bool scatter_queue_wait(struct scatter_queue *queue, struct generation *generation,
                        struct waiter *waiter);

// False if it was not waiting.
bool scatter_queue_cancel(struct scatter_queue *queue, struct waiter *waiter);
