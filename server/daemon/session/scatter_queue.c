#include "daemon/session/scatter_queue.h"

#include <utlist.h>

#include "daemon/session/session.h"

struct scatter_task {
    uv_work_t work;
    struct scatter_queue *queue;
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

static void start_if_free(struct scatter_task *task)
{
    if (!task->started && generation_is_done(task->generation->before)) {
        task->started = true;
        uv_queue_work(task->queue->loop, &task->work, run, after_run);
    }
}

static struct waiter *first_ready(const struct scatter_queue *queue)
{
    struct waiter *waiter = queue->waiters;
    while (waiter && !waiter->generation->done) {
        waiter = waiter->next;
    }
    return waiter;
}

static void after_run(uv_work_t *work, int status)
{
    (void)status; // Nothing cancels it.
    struct scatter_task *task = (struct scatter_task *)work, *other;
    struct scatter_queue *queue = task->queue;
    generation_finish(task->generation);
    generation_release(task->generation);
    DL_DELETE(queue->tasks, task);
    DL_FOREACH (queue->tasks, other) {
        start_if_free(other);
    }
    // From the start each time, since a waiter may end others.
    for (struct waiter *waiter; (waiter = first_ready(queue));) {
        scatter_queue_cancel(queue, waiter);
        waiter->ready(waiter);
    }
    if (task->owner) {
        session_release(task->owner);
    }
    free(task);
}

void scatter_queue_submit(struct scatter_queue *queue, struct generation *generation,
                          struct session *owner)
{
    struct scatter_task *task = memory_zeroed(1, sizeof *task);
    task->queue = queue;
    task->generation = generation_hold(generation);
    task->owner = owner ? session_hold(owner) : NULL;
    DL_APPEND(queue->tasks, task);
    start_if_free(task);
}

bool scatter_queue_wait(struct scatter_queue *queue, struct generation *generation,
                        struct waiter *waiter)
{
    if (generation_is_done(generation)) {
        return false;
    }
    waiter->generation = generation_hold(generation);
    DL_APPEND(queue->waiters, waiter);
    return true;
}

bool scatter_queue_cancel(struct scatter_queue *queue, struct waiter *waiter)
{
    if (!waiter->generation) {
        return false;
    }
    DL_DELETE(queue->waiters, waiter);
    generation_release(waiter->generation);
    waiter->generation = NULL;
    return true;
}
