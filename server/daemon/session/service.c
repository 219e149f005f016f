#include "daemon/session/service.h"

#include <string.h>

#include "core/base/clock.h"
#include "core/base/machine.h"
#include "daemon/session/sessions.h"
#include "daemon/session/worlds.h"

enum { LEAST_FILE_MB = 4 };

static size_t megabytes(double count)
{
    return (size_t)(count * (1 << 20));
}

// For the caller to free(), or NULL for no cache.
static char *choose_cache_dir(const char *given)
{
    if (given) {
        return strcmp(given, "none") == 0 ? NULL : memory_copy_text(given);
    }
    const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char *path = NULL;
    if (caches && caches[0] == '/') {
        return asprintf(&path, "%s/lenscast", caches) < 0 ? NULL : path;
    }
    return !home || !*home || asprintf(&path, "%s/.cache/lenscast", home) < 0 ? NULL : path;
}

static void on_evict(void *context, uint64_t model)
{
    struct service *service = context;
    pool_forget_model(&service->scheduler.pool, model);
}

// The arenas are larger than their limits, since free space comes in pieces.
static bool init_memory(struct service *service, struct error *err)
{
    const struct options *options = service->options;
    if (machine_file_size() < megabytes(LEAST_FILE_MB)) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED,
                          "the limit on file size (ulimit -f) is %zu bytes; it also bounds shared "
                          "memory, which needs at least %d MB",
                          machine_file_size(), LEAST_FILE_MB);
    }
    service->memory =
        (struct ledger){.limit = megabytes(options->memory_mb), .flag = options->memory_name.text};
    service->replies =
        (struct ledger){.limit = megabytes(options->reply_mb), .flag = options->reply_name.text};
    service->lent = (struct ledger){.limit = service->replies.limit / 2};
    service->pool_ceiling = megabytes(fmax(options->pool_mb, options->reply_mb));
    if (!arena_init(&service->world_arena, "lenscast-worlds",
                    3 * service->memory.limit + MIN(megabytes(256), machine_address_space() / 32),
                    err) ||
        !arena_init(&service->frame_arena, "lenscast-frames",
                    2 * service->replies.limit + service->pool_ceiling +
                        megabytes(options->capture_mb),
                    err)) {
        return false;
    }
    struct store_params store = {.arena = &service->world_arena,
                                 .ledger = &service->memory,
                                 .unused_limit = megabytes(options->model_cache_mb),
                                 .on_evict = on_evict,
                                 .context = service};
    store_init(&service->store, &store);
    return true;
}

bool service_start(struct service *service, const struct service_params *params, struct error *err)
{
    const struct options *options = params->options;
    *service = (struct service){.loop = params->loop,
                                .options = options,
                                .events = params->events,
                                .context = params->context};
    if ((options->token_file && !token_read(&service->token, options->token_file, err)) ||
        (options->operator_token_file &&
         !token_read(&service->operator_token, options->operator_token_file, err)) ||
        !init_memory(service, err)) {
        return false;
    }
    service->started_at = clock_now();
    service->scatter_queue = (struct scatter_queue){.loop = service->loop};
    uv_timer_init(service->loop, &service->refresh_timer);
    service->refresh_timer.data = service;
    service->cores = machine_cores();
    service->importer = (struct importer){.program = machine_find_program("lenscast-import"),
                                          .cache_dir = choose_cache_dir(options->cache_dir),
                                          .memory_mb = options->import_mb,
                                          .seconds = options->import_s};
    tiers_init(&service->tiers, params->on_tier_notice, service);
    service->tiers.settings.pool_bytes = megabytes(options->pool_mb);
    tier_apply_preset(&service->tiers.settings, options->preset);
    uv_timer_init(service->loop, &service->tier_timer);
    service->tier_timer.data = service;

    struct scheduler_params scheduler = {
        .process = {.loop = service->loop,
                    .program = params->worker_program,
                    .device = options->device,
                    .culling = options->culling,
                    .worlds_fd = service->world_arena.fd,
                    .frames_fd = service->frame_arena.fd,
                    .spare_cores = spare_cores_in(service->frame_arena.base)},
        .workers = options->workers,
        .render_limit = options->render_s,
        .started = service->events->started,
        .context = service->context,
    };
    scheduler_start(&service->scheduler, &scheduler);
    return true;
}

void service_fit_workers(struct service *service)
{
    struct pool *pool = &service->scheduler.pool;
    const struct ledger *memory = &service->memory;
    struct error full;
    if (!store_make_room(&service->store, memory, pool_kept_bytes(pool), &full)) {
        pool_shed(pool, memory->limit - MIN(memory->used, memory->limit));
    }
}

void service_tend(struct service *service)
{
    double now = clock_now();
    sessions_tend(service, now);
    scheduler_tend(&service->scheduler, now);
    store_trim(&service->store);
    service_fit_workers(service);
    arena_trim(&service->world_arena);
    arena_trim(&service->frame_arena);
}

void service_stop(struct service *service)
{
    scheduler_stop(&service->scheduler);
    uv_close((uv_handle_t *)&service->tier_timer, NULL);
    uv_close((uv_handle_t *)&service->refresh_timer, NULL);
}

void service_finish(struct service *service)
{
    worlds_delete_all(service, NULL);
    if (service->store.arena) {
        store_finish(&service->store);
    }
    pool_finish(&service->scheduler.pool);
    tiers_finish(&service->tiers);
    arena_finish(&service->world_arena);
    arena_finish(&service->frame_arena);
    free((char *)service->importer.program);
    free((char *)service->importer.cache_dir);
}
