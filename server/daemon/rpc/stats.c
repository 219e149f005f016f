// The request `stats`.
#include <utlist.h>

#include "core/base/clock.h"
#include "core/base/words.h"
#include "daemon/capture/capture.h"
#include "daemon/rpc/methods.h"
#include "daemon/rpc/queue.h"
#include "daemon/schema/describe.h"
#include "daemon/session/worlds.h"

static int compare_doubles(const void *a, const void *b)
{
    return ORDER_OF(*(const double *)a, *(const double *)b);
}

static void put_latency(struct json_writer *json, const struct service *service)
{
    double sorted[LATENCY_SAMPLES];
    size_t count = MIN(service->captures, (uint64_t)LATENCY_SAMPLES);
    memcpy(sorted, service->latencies, sizeof sorted);
    memory_sort(sorted, count, sizeof *sorted, compare_doubles);
    json_open_object(json, "latency_ms");
    json_put_number(json, "p50", 1000 * sorted[count * 50 / 100]);
    json_put_number(json, "p90", 1000 * sorted[count * 90 / 100]);
    json_put_number(json, "p99", 1000 * sorted[count * 99 / 100]);
    json_close_object(json);
}

static void put_tiers(struct json_writer *json, const struct tier_manager *manager)
{
    int counts[TIER_COUNT] = {0};
    size_t of_portals = 0;
    ARRAY_EACH (manager->views, view) {
        counts[(*view)->tier]++;
        of_portals +=
            (*view)->profiles ? tier_grant(&manager->settings, *view, (*view)->tier).bytes : 0;
    }
    json_open_object(json, "tiers");
    for (int tier = 0; tier < TIER_COUNT; tier++) {
        json_put_number(json, words_at(TIER_NAMES, tier).text, counts[tier]);
    }
    json_close_object(json);
    json_put_megabytes(json, "pool_mb", manager->pool_used);
    json_put_megabytes(json, "surface_pool_mb", of_portals);
    json_put_megabytes(json, "pool_limit_mb", manager->settings.pool_bytes);
}

static void put_workers(struct json_writer *json, const struct pool *pool)
{
    json_open_list(json, "workers");
    for (int i = 0; i < pool->count; i++) {
        const struct worker *worker = &pool->workers[i];
        if (i >= pool->general && !worker->process) {
            continue;
        }
        json_open_object(json, NULL);
        json_put_number(json, "pid", worker->process ? (double)process_id(worker->process) : NAN);
        json_put_bool(json, "lane", i >= pool->general);
        bool ready = worker->state == WORKER_IDLE || worker->state == WORKER_BUSY;
        json_put_number(json, "device",
                        ready && worker->device >= 0 ? (double)worker->device : NAN);
        json_put_bool(json, "busy", worker->task != NULL);
        json_put_number(json, "restarts", (double)worker->restarts);
        json_put_number(json, "jobs", (double)worker->jobs);
        json_put_number(json, "gl_objects", (double)worker->gl_objects);
        json_put_megabytes(json, "memory_mb", worker->kept_bytes);
        json_put_megabytes(json, "terrain_mb", worker->terrain_bytes);
        json_close_object(json);
    }
    json_close_list(json);
}

// Captures that it has sent and that no worker has begun.
static size_t waiting_captures(const struct session *session)
{
    size_t count = queue_count_captures(session);
    const struct capture *capture;
    DL_FOREACH (session->unstarted, capture) {
        count++;
    }
    return count;
}

static void put_client(struct json_writer *json, const struct session *session, double share)
{
    json_open_object(json, NULL);
    json_put_number(json, "session", (double)session->number);
    json_put_text(json, "name", session->name);
    json_put_number(json, "weight", session->account.flow.weight);
    json_put_number(json, "queue", (double)waiting_captures(session));
    json_put_number(json, "streams", (double)session->stream_count);
    json_put_number(json, "captures", (double)session->captures_done);
    json_put_number(json, "render_s", session->account.seconds);
    json_put_number(json, "share", share);
    json_put_megabytes(json, "memory_mb", session->memory.used);
    json_put_megabytes(json, "reply_mb", session->replies.used);
    json_close_object(json);
}

static void put_sessions(struct json_writer *json, const struct session *asker)
{
    double now = clock_now(), sessions = 0, queue = 0, streams = 0, recent = 0;
    const struct session *session;
    DL_FOREACH (asker->service->sessions, session) {
        sessions += session->greeted;
        queue += (double)waiting_captures(session);
        streams += (double)session->stream_count;
        recent += account_recent(&session->account, now);
    }
    json_put_number(json, "sessions", sessions);
    json_put_number(json, "queue", queue);
    json_put_number(json, "streams", streams);
    json_open_list(json, "clients");
    DL_FOREACH (asker->service->sessions, session) {
        if (session == asker || (asker->is_operator && session->greeted)) {
            put_client(json, session,
                       recent > 0 ? account_recent(&session->account, now) / recent : 0);
        }
    }
    json_close_list(json);
}

bool handle_stats(struct request *request)
{
    const struct service *service = request->session->service;
    struct json_writer *json = request->result;
    json_put_text(json, "version", LENSCAST_VERSION);
    json_put_number(json, "uptime_s", clock_now() - service->started_at);
    json_put_number(json, "unrealcv_port",
                    service->unrealcv_port ? (double)service->unrealcv_port : NAN);
    describe_device(json, "device", &service->scheduler.pool.device);
    put_sessions(json, request->session);
    put_tiers(json, &service->tiers);
    json_put_megabytes(json, "memory_mb", service->memory.used);
    json_put_megabytes(json, "worker_memory_mb", pool_kept_bytes(&service->scheduler.pool));
    json_put_megabytes(json, "memory_limit_mb", service->memory.limit);
    json_put_megabytes(json, "reply_mb", service->replies.used);
    json_put_megabytes(json, "reply_limit_mb", service->replies.limit);
    json_put_number(json, "models", HASH_COUNT(service->store.by_hash));
    json_put_number(json, "worlds", (double)worlds_count(service));
    json_put_number(json, "surfaces", (double)worlds_count_portals(service));
    json_put_number(json, "captures", (double)service->captures);
    json_put_number(json, "shadow_maps", (double)service->shadow_maps);
    put_latency(json, service);
    put_workers(json, &service->scheduler.pool);
    return true;
}
