#include "daemon/session/scatter_queue.h"

#include <utlist.h>

#include "daemon/session/session.h"

struct growth {
    uv_work_t work;
    struct grower *grower;
    struct generation *generation;
    struct session *owner;
    bool started;
    struct growth *prev, *next;
};

static void run(uv_work_t *work)
{
    generation_run(((struct growth *)work)->generation);
}

static void after_run(uv_work_t *work, int status);

static void start_if_free(struct growth *growth)
{
    if (!growth->started && generation_is_done(growth->generation->before)) {
        growth->started = true;
        uv_queue_work(growth->grower->loop, &growth->work, run, after_run);
    }
}

static struct waiter *first_ready(const struct grower *grower)
{
    struct waiter *waiter = grower->waiters;
    while (waiter && !waiter->generation->done) {
        waiter = waiter->next;
    }
    return waiter;
}

static void after_run(uv_work_t *work, int status)
{
    (void)status; // Nothing cancels it.
    struct growth *growth = (struct growth *)work, *other;
    struct grower *grower = growth->grower;
    generation_finish(growth->generation);
    generation_release(growth->generation);
    DL_DELETE(grower->growths, growth);
    DL_FOREACH (grower->growths, other) {
        start_if_free(other);
    }
    // From the start each time, since a waiter may end others.
    for (struct waiter *waiter; (waiter = first_ready(grower));) {
        grower_cancel(grower, waiter);
        waiter->ready(waiter);
    }
    if (growth->owner) {
        session_release(growth->owner);
    }
    free(growth);
}

void grower_submit(struct grower *grower, struct generation *generation, struct session *owner)
{
    struct growth *growth = memory_zeroed(1, sizeof *growth);
    growth->grower = grower;
    growth->generation = generation_hold(generation);
    growth->owner = owner ? session_hold(owner) : NULL;
    DL_APPEND(grower->growths, growth);
    start_if_free(growth);
}

bool grower_wait(struct grower *grower, struct generation *generation, struct waiter *waiter)
{
    if (generation_is_done(generation)) {
        return false;
    }
    waiter->generation = generation_hold(generation);
    DL_APPEND(grower->waiters, waiter);
    return true;
}

bool grower_cancel(struct grower *grower, struct waiter *waiter)
{
    if (!waiter->generation) {
        return false;
    }
    DL_DELETE(grower->waiters, waiter);
    generation_release(waiter->generation);
    waiter->generation = NULL;
    return true;
}
