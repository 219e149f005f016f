// Captures, and the steps that move a world first.
#include "core/base/words.h"
#include "daemon/rpc/methods.h"
#include "daemon/rpc/pending.h"
#include "daemon/rpc/read_step.h"
#include "daemon/rpc/read_views.h"
#include "daemon/session/worlds.h"

bool handle_capture(struct request *request)
{
    struct capture_params params = {.world = request->world_number};
    struct views views = {0};
    struct pending_terms terms;
    bool ok = read_views(request, &params, &views) && pending_read_terms(request, &terms);
    if (ok) {
        pending_start(request, &params, &terms);
    }
    views_finish(&views);
    return ok;
}

struct stepping {
    struct steps steps;
    struct views views;
    struct batch_world *worlds; // One for each step.
};

static void finish_stepping(struct request *request)
{
    struct stepping *stepping = request->state;
    steps_finish(&stepping->steps);
    views_finish(&stepping->views);
    free(stepping->worlds);
}

bool prepare_step(struct request *request)
{
    struct stepping *stepping = request_make_state(request, sizeof *stepping, finish_stepping);
    struct error *err = &request->error;
    const cJSON *list = NULL, *item;
    if (!json_list(request->params, "worlds", LIMIT_BATCH_VIEWS, &list, err)) {
        return false;
    }
    size_t count = 0;
    stepping->worlds =
        memory_zeroed((size_t)cJSON_GetArraySize(list) + 1, sizeof *stepping->worlds);
    cJSON_ArrayForEach (item, list) {
        double number = cJSON_GetNumberValue(item);
        if (!(number >= 0 && number <= JSON_MAX_WHOLE && number == floor(number))) {
            return json_expected(item, "worlds", "a list of worlds' numbers", err);
        }
        stepping->worlds[count++].number = (uint64_t)number;
    }
    return (!list || count > 0 || json_invalid(err, "'worlds' must hold at least one world")) &&
           read_steps(request, count, &stepping->steps);
}

// Before any world is fitted, since making room evicts the uploads that nothing holds.
static bool hold_uploads(struct request *request, struct stepping *stepping)
{
    for (size_t i = 0; i < stepping->steps.count; i++) {
        struct bulk *bulk = stepping->steps.each[i].bulk;
        if (bulk && !read_bulk_resolve(request, bulk)) {
            return false;
        }
        if (bulk) {
            bulk_hold(stepping->worlds[i].world, bulk);
        }
    }
    return true;
}

static bool fit_steps(struct request *request, struct stepping *stepping)
{
    struct error *err = &request->error;
    size_t count = stepping->steps.count, bytes = 0;
    for (size_t i = 0; i < count; i++) {
        if (!step_fit(stepping->worlds[i].world, &stepping->steps.each[i], &bytes, err)) {
            if (!request->world) {
                error_prefix(err, "worlds[%zu]", i);
            }
            return false;
        }
    }
    for (size_t i = 0; bytes > 0 && i < count; i++) {
        const struct world *world = stepping->worlds[i].world;
        if (!store_make_room(world->store, world->ledger, bytes, err)) {
            return false;
        }
    }
    return true;
}

// Without cameras, only `passes` may be left over from a caller that sometimes captures.
static bool refuse_capture_keys(struct request *request)
{
    const cJSON *member;
    cJSON_ArrayForEach (member, request->params) {
        if (!cJSON_IsNull(member) &&
            words_find("world worlds cameras passes roster " STEP_KEYS, member->string) < 0) {
            return json_invalid(&request->error, "'%s' needs 'cameras'", member->string);
        }
    }
    return true;
}

static void describe_uncaptured(struct request *request, const struct stepping *stepping)
{
    struct json_writer *json = request->result;
    if (request->world) {
        json_put_number(json, "revision", (double)request->world->revision);
        json_put_number(json, "time", request->world->time);
        json_open_list(json, "frames");
        json_close_list(json);
        return;
    }
    for (int times = 0; times < 2; times++) {
        json_open_list(json, times ? "times" : "revisions");
        for (size_t i = 0; i < stepping->steps.count; i++) {
            const struct world *world = stepping->worlds[i].world;
            json_put_number(json, NULL, times ? world->time : (double)world->revision);
        }
        json_close_list(json);
    }
}

static bool step_and_capture(struct request *request, struct capture_params *params)
{
    struct stepping *stepping = request->state;
    const cJSON *cameras = json_get(request->params, "cameras");
    bool captures = cameras && !(cJSON_IsArray(cameras) && !cameras->child);
    struct pending_terms terms;
    bool ok = hold_uploads(request, stepping) &&
              (captures ? read_views(request, params, &stepping->views) &&
                              pending_read_terms(request, &terms)
                        : refuse_capture_keys(request)) &&
              fit_steps(request, stepping);
    for (size_t i = 0; i < stepping->steps.count; i++) {
        if (ok) {
            step_apply(stepping->worlds[i].world, &stepping->steps.each[i]);
        }
        bulk_release(stepping->worlds[i].world, stepping->steps.each[i].bulk);
    }
    if (!ok) {
        return false;
    }
    bool seeded = json_get(json_get(request->params, "noise"), "seed");
    for (size_t i = 0; i < stepping->steps.count; i++) {
        uint64_t number = stepping->worlds[i].number;
        stepping->worlds[i].steps = worlds_count_step(request->session, number) +
                                    (seeded ? 0 : worlds_identity(request->session, number));
    }
    if (captures) {
        params->steps = stepping->worlds[0].steps;
        views_follow(&stepping->views, params);
        pending_start(request, params, &terms);
    } else {
        describe_uncaptured(request, stepping);
    }
    return true;
}

bool handle_step(struct request *request)
{
    struct stepping *stepping = request->state;
    stepping->worlds[0] =
        (struct batch_world){.number = request->world_number, .world = request->world};
    return step_and_capture(request, &(struct capture_params){.world = request->world_number});
}

bool handle_step_many(struct request *request)
{
    struct stepping *stepping = request->state;
    struct batch_world *worlds = stepping->worlds;
    for (size_t i = 0; i < stepping->steps.count; i++) {
        worlds[i].world = worlds_find(request->session, worlds[i].number, &request->error);
        if (!worlds[i].world) {
            return error_fail_in(&request->error, "worlds[%zu]", i);
        }
        for (size_t other = 0; other < i; other++) {
            if (worlds[other].number == worlds[i].number) {
                return json_invalid(&request->error, "worlds[%zu] is worlds[%zu] again", i, other);
            }
        }
    }
    return step_and_capture(
        request, &(struct capture_params){.batch = worlds, .batch_count = stepping->steps.count});
}
