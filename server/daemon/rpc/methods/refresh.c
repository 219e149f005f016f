// Requests about scatters, the journal and the listener.
#include "daemon/world/outdoors/refresh.h"
#include "common/terrain/rows.h"
#include "core/base/words.h"
#include "daemon/rpc/methods.h"
#include "daemon/schema/read.h"
#include "daemon/session/worlds.h"
#include "daemon/world/outdoors/scatter.h"
#include "daemon/world/revisions/revision.h"

struct listing {
    struct revision *revision;
    uint32_t id;
    struct vec3 near;
};

static void finish_listing(struct request *request)
{
    revision_release(((struct listing *)request->state)->revision);
}

bool handle_settle(struct request *request)
{
    return refresh_owed(request->world, &request->error) &&
           request_await_generations(request, NULL);
}

static bool write_instances(struct request *request)
{
    const struct listing *listing = request->state;
    const uint8_t *arena = request->session->service->world_arena.base;
    const struct snapshot *snapshot = (const void *)(arena + listing->revision->snapshot);
    const struct scatter_row *row = snapshot_find_scatter(arena, snapshot, listing->id);
    struct patch sites = scatter_row_sites(row, listing->near);
    struct candidate instance;
    size_t count = 0, next = 0;
    PATCH_EACH (sites, x, y) {
        count +=
            scatter_row_instance(arena, snapshot, row, (int[]){x, y}, listing->near, &instance);
    }
    size_t bytes = count * (sizeof(struct vec3) + 2 * sizeof(double) + sizeof(uint32_t));
    int most_mb = request->session->service->options->capture_mb;
    if (bytes > (size_t)most_mb << 20) {
        return error_fail(&request->error, ERROR_LIMIT_EXCEEDED,
                          "%zu instances take more than %d MB (--capture-mb)", count, most_mb);
    }
    struct vec3 *positions = message_own(request->reply, bytes);
    double *yaws = (double *)(positions + count), *scales = yaws + count;
    uint32_t *ids = (uint32_t *)(scales + count);
    PATCH_EACH (sites, x, y) {
        if (scatter_row_instance(arena, snapshot, row, (int[]){x, y}, listing->near, &instance)) {
            positions[next] = instance.position;
            yaws[next] = instance.yaw_deg;
            scales[next] = instance.scale;
            ids[next++] = row->id + 1 + lattice_number(&row->lattice, x, y);
        }
    }
    message_put_array(request->reply, "ids", "uint32", ids, sizeof *ids, count, 0);
    message_put_array(request->reply, "positions", "float64", positions, sizeof(double), count, 3);
    message_put_array(request->reply, "yaw_deg", "float64", yaws, sizeof *yaws, count, 0);
    message_put_array(request->reply, "scale", "float64", scales, sizeof *scales, count, 0);
    return true;
}

static bool defer_instances(struct request *request)
{
    return request_defer(request, write_instances, NULL);
}

bool handle_instances(struct request *request)
{
    struct error *err = &request->error;
    struct listing *listing = request_make_state(request, sizeof *listing, finish_listing);
    const struct object *object = request_find(request, scatter_find);
    if (!object || !read_vector(request->params, "near", &listing->near, err)) {
        return false;
    }
    if ((scatter_kind(&object->scatter->rule) == SCATTER_RUNTIME) !=
        (json_get(request->params, "near") != NULL)) {
        return json_invalid(
            err,
            "'near', a camera's position, is needed by a scatter with a 'radius' and by no other");
    }
    if (!refresh_owed(request->world, err)) {
        return false;
    }
    listing->id = object->id;
    listing->revision = revision_hold(request->world);
    return request_await_generations(request, defer_instances);
}

static void describe_entry(struct json_writer *json, const struct journal_entry *entry)
{
    json_open_object(json, NULL);
    json_put_number(json, "revision", (double)entry->revision);
    json_open_list(json, "changed");
    for (int i = 0; entry->changed >> i; i++) {
        if (entry->changed >> i & 1) {
            json_put_text(json, NULL, words_at(CHANGE_NAMES, i).text);
        }
    }
    json_close_list(json);
    json_put_text(json, "cause", words_at(CAUSE_NAMES, entry->cause).text);
    if (isfinite(entry->box.low.x)) {
        json_put_box(json, "box", entry->box);
    } else {
        json_put_null(json, "box");
    }
    json_put_number(json, "terrain", entry->terrain ? (double)entry->terrain : NAN);
    json_put_number(json, "stroke", entry->terrain ? (double)entry->stroke : NAN);
    json_close_object(json);
}

bool handle_journal_read(struct request *request)
{
    const struct journal *journal = &request->world->journal;
    uint64_t cursor = journal->next;
    if (!json_serial(request->params, "cursor", &cursor, &request->error)) {
        return false;
    }
    if (cursor > journal->next) {
        return json_invalid(&request->error, "'cursor' is past the end of this world's journal");
    }
    json_put_bool(request->result, "reset", journal_catch_up(journal, &cursor));
    json_open_list(request->result, "entries");
    for (const struct journal_entry *entry; (entry = journal_read(journal, &cursor));) {
        describe_entry(request->result, entry);
    }
    json_close_list(request->result);
    json_put_number(request->result, "cursor", (double)cursor);
    return true;
}

bool handle_refresh_configure(struct request *request)
{
    struct world *world = request->world;
    struct error *err = &request->error;
    bool paused = world->refresh_paused;
    int capacity = (int)world->journal.capacity;
    if (!json_bool(request->params, "paused", &paused, err) ||
        !json_int(request->params, "journal_capacity", 1, LIMIT_JOURNAL_ENTRIES, &capacity, err) ||
        !refresh_set_capacity(world, (size_t)capacity, err)) {
        return false;
    }
    refresh_clock(world);
    world->refresh_paused = paused;
    world->host.wake(world->host.context);
    return true;
}

static bool tick_once(struct request *request)
{
    struct world *world = worlds_find(request->session, request->world_number, &request->error);
    if (world) {
        refresh_tick(world);
    }
    return world != NULL;
}

// A tick starts nothing while a generation runs, so this one waits for that.
bool handle_refresh_tick(struct request *request)
{
    double seconds = 0;
    if (!json_number(request->params, "seconds", 0, LIMIT_TIME, &seconds, &request->error)) {
        return false;
    }
    request->world->listener.clock += seconds;
    return request_await_generations(request, tick_once);
}

bool handle_refresh_feed(struct request *request)
{
    struct error *err = &request->error;
    const cJSON *json = json_get(request->params, "entry"), *box = NULL;
    struct journal_entry entry = {.box = box_everywhere};
    uint64_t terrain = 0;
    double corners[2][3];
    if (!json_keys(json, "changed cause box terrain revision stroke", err) ||
        !json_require(json, "changed", err) ||
        !json_choice_set(json, "changed", CHANGE_NAMES, &entry.changed, err) ||
        !json_choice(json, "cause", CAUSE_NAMES, &entry.cause, err) ||
        !json_serial(json, "terrain", &terrain, err) || !json_list(json, "box", 2, &box, err)) {
        return false;
    }
    if (box) {
        if (cJSON_GetArraySize(box) != 2) {
            return json_invalid(err, "'box' must be its low and its high corner");
        }
        for (int i = 0; i < 2; i++) {
            if (!json_numbers_value(cJSON_GetArrayItem(box, i), "box", 3, -3 * LIMIT_COORDINATE,
                                    3 * LIMIT_COORDINATE, corners[i], err)) {
                return false;
            }
        }
        struct vec3 a = vec3_from_doubles(corners[0]), b = vec3_from_doubles(corners[1]);
        entry.box = box_union((struct box){a, a}, (struct box){b, b});
    }
    entry.terrain = (uint32_t)MIN(terrain, UINT32_MAX);
    listener_feed(&request->world->listener, &entry);
    request->world->host.wake(request->world->host.context);
    return true;
}
