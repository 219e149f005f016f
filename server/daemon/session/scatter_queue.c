#include "daemon/session/scatter_queue.h"

#include <utlist.h>

#include "daemon/session/session.h"

struct scatter_task {
    uv_work_t work;
    struct scatter_queue *scatter_queue;
    struct generation *generation;
    struct session *owner;
    bool started;
    struct scatter_task *prev, *next;
};

static void run(uv_work_t *work)
{
    generation_run(((struct scatter_task *)work)->generation);
}

static void after_run(uv_work_t *work, int status);

static void start_if_free(struct scatter_task *scatter_task)
{
    if (!scatter_task->started && generation_is_done(scatter_task->generation->before)) {
        scatter_task->started = true;
        uv_queue_work(scatter_task->scatter_queue->loop, &scatter_task->work, run, after_run);
    }
}

static struct waiter *first_ready(const struct scatter_queue *scatter_queue)
{
    struct waiter *waiter = scatter_queue->waiters;
    while (waiter && !waiter->generation->done) {
        waiter = waiter->next;
    }
    return waiter;
}

static void after_run(uv_work_t *work, int status)
{
    (void)status; // Nothing cancels it.
    struct scatter_task *scatter_task = (struct scatter_task *)work, *other;
    struct scatter_queue *scatter_queue = scatter_task->scatter_queue;
    generation_finish(scatter_task->generation);
    generation_release(scatter_task->generation);
    DL_DELETE(scatter_queue->scatter_tasks, scatter_task);
    DL_FOREACH (scatter_queue->scatter_tasks, other) {
        start_if_free(other);
    }
    // From the start each time, since a waiter may end others.
    for (struct waiter *waiter; (waiter = first_ready(scatter_queue));) {
        scatter_queue_cancel(scatter_queue, waiter);
        waiter->ready(waiter);
    }
    if (scatter_task->owner) {
        session_release(scatter_task->owner);
    }
    free(scatter_task);
}

void scatter_queue_submit(struct scatter_queue *scatter_queue, struct generation *generation,
                          struct session *owner)
{
    struct scatter_task *scatter_task = memory_zeroed(1, sizeof *scatter_task);
    scatter_task->scatter_queue = scatter_queue;
    scatter_task->generation = generation_hold(generation);
    scatter_task->owner = owner ? session_hold(owner) : NULL;
    DL_APPEND(scatter_queue->scatter_tasks, scatter_task);
    start_if_free(scatter_task);
}

bool scatter_queue_wait(struct scatter_queue *scatter_queue, struct generation *generation,
                        struct waiter *waiter)
{
    if (generation_is_done(generation)) {
        return false;
    }
    waiter->generation = generation_hold(generation);
    DL_APPEND(scatter_queue->waiters, waiter);
    return true;
}

bool scatter_queue_cancel(struct scatter_queue *scatter_queue, struct waiter *waiter)
{
    if (!waiter->generation) {
        return false;
    }
    DL_DELETE(scatter_queue->waiters, waiter);
    generation_release(waiter->generation);
    waiter->generation = NULL;
    return true;
}
