#include "daemon/schedule/pool.h"

#include <string.h>

#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/machine.h"
#include "core/base/memory.h"

enum { HELPERS_EACH = 3, PATIENCE = 3, START_LIMIT_S = 60, SPARE_S = 10 };
#define WORKER_BYTES ((size_t)512 << 20) // What to allow for each when choosing how many.

static void enter(struct worker *worker, enum worker_state state)
{
    worker->state = state;
    worker->since = clock_now();
}

static bool is_wanted(const struct worker *worker)
{
    const struct pool *pool = worker->pool;
    ptrdiff_t place = worker - pool->workers;
    return !pool->stopping &&
           place < (place < pool->first_lane ? pool->general + pool->helpers_wanted
                                             : pool->first_lane + pool->lanes_wanted);
}

static void start_worker(struct worker *worker);
static void start_missing(struct pool *pool);

// Each worker uploads its own copy of what it draws, so a GPU has just one until more would pay.
static void adopt_device(struct pool *pool, const struct device_info *device)
{
    pool->device = *device;
    if (device->fallback[0]) {
        log_line(LOG_WARNING, "the CPU draws, since %s", device->fallback);
    }
    if (pool->general == 0) {
        int affordable = (int)MIN(MAX(machine_memory() / WORKER_BYTES, 1), POOL_MAX_GENERAL);
        int most = MAX(MIN(pool->cores, affordable), device->count);
        pool->general = device->as_gpu ? device->count : most;
        pool->most_helpers = MIN(HELPERS_EACH * pool->general, most - pool->general);
    }
    pool->first_lane = pool->general + pool->most_helpers;
    pool->count = pool->first_lane + pool->general + 1;
    pool->running = true;
}

static void kill_for(struct worker *worker, const char *fault)
{
    free(worker->fault);
    worker->fault = memory_copy_text(fault);
    process_kill(worker->process);
}

// Their copies may be what the device has no room for.
static void halve_helpers(struct pool *pool)
{
    if (pool->helpers_wanted > 0) {
        pool->most_helpers = pool->helpers_wanted /= 2;
    }
}

// Every worker must draw the same bytes, and a driver may stand software in for a lost GPU.
static bool suits(struct worker *worker, const struct device_info *device)
{
    const struct pool *pool = worker->pool;
    struct error err = {0};
    if (pool->running && !devices_are_alike(&pool->device, device)) {
        error_set(&err, ERROR_RENDER_FAILED, "the device is now %s (%s)", device->name,
                  device->version);
    } else if (pool->general > 0 && pool->general < device->count) {
        error_set(&err, ERROR_INVALID_ARGUMENT, "%d devices need at least %d workers (--workers)",
                  device->count, device->count);
    }
    if (err.code != ERROR_NONE) {
        kill_for(worker, err.message);
    }
    return err.code == ERROR_NONE;
}

static void on_ready(void *context, const struct device_info *device)
{
    struct worker *worker = context;
    struct pool *pool = worker->pool;
    if (worker->state != WORKER_STARTING || !suits(worker, device)) {
        return;
    }
    enter(worker, WORKER_IDLE);
    worker->device = device->index;
    pool->failed_starts = 0;
    if (!pool->running) {
        adopt_device(pool, device);
        start_missing(pool);
        pool->events->started(pool->context, NULL);
    }
    pool->events->changed(pool->context);
}

static void on_reported(void *context, const struct report *report)
{
    struct worker *worker = context;
    worker->gl_objects = report->gl_objects;
    worker->kept_bytes = report->kept_bytes;
    if (report->unasked || worker->state != WORKER_BUSY) {
        return;
    }
    if (report->retiring) {
        struct error cause; // Often that the driver is out of memory.
        error_set(&cause, report->error.code, "%s%s", report->error.message,
                  machine_limit_note().text);
        kill_for(worker, cause.message);
        enter(worker, WORKER_LEAVING);
        halve_helpers(worker->pool);
        return;
    }
    struct task *task = worker->task;
    worker->task = NULL;
    if (worker->followers.count > 0) {
        struct task **followers = worker->followers.items;
        worker->task = followers[0];
        memmove((void *)followers, (void *)(followers + 1),
                --worker->followers.count * sizeof *followers);
    }
    worker->jobs++;
    worker->terrain_bytes = report->terrain_bytes;
    enter(worker, worker->task ? WORKER_BUSY : WORKER_IDLE);
    worker->pool->events->reported(worker->pool->context, task, report);
}

static void note_failed_start(struct pool *pool, const char *why)
{
    if (!pool->running) {
        pool->events->started(pool->context, why);
        return;
    }
    halve_helpers(pool);
    if (pool->failed_starts++ < PATIENCE) {
        log_line(LOG_ERROR, "a worker failed to start: %s", why);
    }
    snprintf(pool->last_failure, sizeof pool->last_failure, "%.599s", why);
}

// A driver that crashes or hangs takes the first worker with it, so a second one is told of that.
static bool retries_without_gpu(struct worker *worker, const char *why)
{
    struct pool *pool = worker->pool;
    if (pool->running || pool->stopping || pool->last_failure[0] || worker->fault) {
        return false;
    }
    bool hung = clock_now() - worker->since > START_LIMIT_S;
    snprintf(pool->last_failure, sizeof pool->last_failure, "the device failed to start: %.500s",
             hung ? "it did not answer" : why);
    start_worker(worker);
    return true;
}

static void on_exited(void *context, const char *why, bool signalled)
{
    struct worker *worker = context;
    if (signalled && retries_without_gpu(worker, why)) {
        return;
    }
    struct pool *pool = worker->pool;
    struct task *task = worker->task;
    char *fault = worker->fault;
    why = fault ? fault : why;
    if (worker->state == WORKER_STARTING) {
        note_failed_start(pool, why);
    } else if (!worker->dismissed) {
        log_line(LOG_WARNING, "replacing worker %d: %s", process_id(worker->process), why);
    }
    worker->restarts += !worker->dismissed;
    worker->process = NULL;
    worker->terrain_bytes = worker->gl_objects = worker->kept_bytes = 0;
    worker->task = NULL;
    worker->fault = NULL;
    enter(worker, WORKER_ABSENT);
    if (pool->running && pool->failed_starts < PATIENCE) {
        start_missing(pool);
    }
    while (worker->followers.count > 0) {
        pool->events->lost(pool->context, worker->followers.items[--worker->followers.count], true,
                           why);
    }
    if (task) {
        pool->events->lost(pool->context, task, false, why);
    }
    free(fault);
    pool->events->changed(pool->context);
}

static void start_worker(struct worker *worker)
{
    static const struct process_events events = {
        .ready = on_ready, .reported = on_reported, .exited = on_exited};
    struct pool *pool = worker->pool;
    struct process_params params = pool->process;
    params.events = &events;
    params.context = worker;
    ptrdiff_t place = worker - pool->workers;
    params.background = place < MAX(pool->first_lane, 1);
    params.first = !pool->running;
    if (pool->running) {
        params.device = pool->device.choices[place % pool->device.count];
    } else if (pool->last_failure[0]) {
        params.gpu_failure = pool->last_failure;
    }
    struct error err;
    worker->dismissed = false;
    worker->process = process_start(&params, &err);
    if (worker->process) {
        enter(worker, WORKER_STARTING);
    } else {
        note_failed_start(pool, err.message);
    }
}

static void start_missing(struct pool *pool)
{
    for (struct worker *worker = pool->workers; worker < pool->workers + pool->count; worker++) {
        if (worker->state == WORKER_ABSENT && is_wanted(worker)) {
            start_worker(worker);
        }
    }
}

// The first worker starts alone, since the device decides how many more are needed.
void pool_start(struct pool *pool, const struct pool_params *params)
{
    *pool = (struct pool){.process = params->process,
                          .general = params->general,
                          .cores = machine_cores(),
                          .events = params->events,
                          .context = params->context};
    size_t room = 2 * POOL_MAX_GENERAL + 1;
    pool->workers = memory_zeroed(room, sizeof *pool->workers);
    for (size_t i = 0; i < room; i++) {
        pool->workers[i].pool = pool;
    }
    pool->count = 1;
    start_worker(&pool->workers[0]);
}

static void dismiss(struct worker *worker)
{
    worker->dismissed = true;
    if (worker->state == WORKER_IDLE) {
        process_dismiss(worker->process);
        enter(worker, WORKER_LEAVING);
    } else if (worker->process) {
        pool_replace(worker);
    }
}

void pool_stop(struct pool *pool)
{
    pool->stopping = true;
    for (int i = 0; i < pool->count; i++) {
        dismiss(&pool->workers[i]);
    }
}

void pool_finish(struct pool *pool)
{
    for (int i = 0; i < pool->count; i++) {
        ARRAY_FREE(pool->workers[i].followers);
    }
    free(pool->workers);
}

void pool_want_lanes(struct pool *pool, int lanes)
{
    bool more = lanes > pool->lanes_wanted;
    pool->lanes_wanted = lanes;
    if (more && pool->running) {
        start_missing(pool);
    }
}

void pool_want_helper(struct pool *pool)
{
    if (pool->helpers_wanted < pool->most_helpers) {
        pool->helpers_wanted++;
        start_missing(pool);
    }
}

// A GPU's few workers leave most cores free.
void pool_flush(const struct pool *pool)
{
    int busy = 0;
    for (int i = 0; i < pool->count; i++) {
        busy += pool->workers[i].state == WORKER_BUSY;
    }
    int cores = pool->device.as_gpu ? pool->cores : MIN(pool->general, pool->cores);
    *pool->process.spare_cores = MAX(cores - busy, 0) / MAX(busy, 1);
    for (int i = 0; i < pool->count; i++) {
        if (pool->workers[i].process) {
            process_flush(pool->workers[i].process);
        }
    }
}

void pool_assign(struct worker *worker, struct task *task, const struct job *job)
{
    if (worker->task) {
        ARRAY_PUSH(worker->followers, task);
    } else {
        worker->task = task;
        enter(worker, WORKER_BUSY);
    }
    process_send(worker->process, &(struct order){.kind = ORDER_RENDER, .job = *job});
}

void pool_replace(struct worker *worker)
{
    process_kill(worker->process);
    enter(worker, WORKER_LEAVING);
}

void pool_forget_model(struct pool *pool, uint64_t model)
{
    for (struct worker *worker = pool->workers; worker < pool->workers + pool->count; worker++) {
        if (worker->state == WORKER_IDLE || worker->state == WORKER_BUSY) {
            process_send(worker->process,
                         &(struct order){.kind = ORDER_FORGET_MODEL, .model = model});
            process_flush(worker->process);
        }
    }
}

size_t pool_kept_bytes(const struct pool *pool)
{
    size_t bytes = 0;
    for (int i = 0; i < pool->count; i++) {
        bytes += pool->workers[i].kept_bytes;
    }
    return bytes;
}

void pool_shed(struct pool *pool, size_t bytes)
{
    size_t keepers = 0;
    for (int i = 0; i < pool->count; i++) {
        keepers += pool->workers[i].kept_bytes > 0;
    }
    size_t share = bytes / MAX(keepers, 1);
    for (struct worker *worker = pool->workers; worker < pool->workers + pool->count; worker++) {
        if ((worker->state == WORKER_IDLE || worker->state == WORKER_BUSY) &&
            worker->kept_bytes > share) {
            process_send(worker->process, &(struct order){.kind = ORDER_SHED, .most_bytes = share});
            process_flush(worker->process);
            worker->kept_bytes =
                share; // Or one that is long at work would be told again and again.
        }
    }
}

bool pool_is_broken(const struct pool *pool)
{
    for (int i = 0; i < pool->general; i++) {
        if (pool->workers[i].state == WORKER_IDLE || pool->workers[i].state == WORKER_BUSY) {
            return false;
        }
    }
    return pool->failed_starts >= PATIENCE * pool->general;
}

void pool_tend(struct pool *pool, double now)
{
    if (pool->helpers_wanted > 0) {
        const struct worker *last = &pool->workers[pool->general + pool->helpers_wanted - 1];
        pool->helpers_wanted -= last->state == WORKER_IDLE && now - last->since > SPARE_S;
    }
    for (struct worker *worker = pool->workers; worker < pool->workers + pool->count; worker++) {
        bool lane = worker - pool->workers >= pool->first_lane;
        double age = now - worker->since;
        bool in_transit = worker->state == WORKER_STARTING || worker->state == WORKER_LEAVING;
        if (in_transit && age > START_LIMIT_S) {
            process_kill(worker->process);
        } else if (worker->state == WORKER_IDLE && !is_wanted(worker) && (!lane || age > SPARE_S)) {
            dismiss(worker);
        }
    }
    if (pool->running) {
        start_missing(pool);
    }
}
