#include "daemon/rpc/states.h"

#include <utlist.h>

#include "daemon/rpc/methods.h"
#include "daemon/world/outdoors/refresh.h"

struct held_state {
    uint64_t number, world;
    struct state state;
    size_t bytes;
    struct held_state *prev, *next;
};

static struct held_state *find(struct request *request, const char *key)
{
    uint64_t number = 0;
    if (!json_serial(request->params, key, &number, &request->error)) {
        return NULL;
    }
    struct held_state *held;
    DL_SEARCH_SCALAR(request->client->states, held, number, number);
    if (!held) {
        error_set(&request->error, ERROR_NOT_FOUND,
                  "'%s' is not a state that this client holds; it may have been released", key);
    }
    return held;
}

bool states_read(struct request *request, const char *key, struct state *state)
{
    *state = (struct state){.world = request->world};
    if (!json_get(request->params, key)) {
        return true;
    }
    const struct held_state *held = find(request, key);
    if (!held) {
        return false;
    }
    *state = held->state;
    return held->world == request->world_number ||
           json_invalid(&request->error, "'%s' is a state of another world", key);
}

static void release(struct client *client, struct held_state *held)
{
    DL_DELETE(client->states, held);
    client->state_count--;
    ledger_refund(&client->session->memory, held->bytes);
    state_release(&held->state);
    free(held);
}

void states_release_all(struct client *client)
{
    while (client->states) {
        release(client, client->states);
    }
}

bool handle_hold(struct request *request)
{
    struct session *session = request->session;
    struct client *client = request->client;
    struct error *err = &request->error;
    size_t bytes = state_cost(request->world);
    if (client->state_count >= LIMIT_SESSION_STATES) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED,
                          "a session holds at most %d states; release some", LIMIT_SESSION_STATES);
    }
    if (!refresh_owed(request->world, err) || !revision_affordable(request->world, err) ||
        !store_make_room(&session->service->store, &session->memory, bytes, err)) {
        return false;
    }
    struct held_state *held = memory_zeroed(1, sizeof *held);
    held->number = ++session->service->last_state;
    held->world = request->world_number;
    held->state = state_hold(request->world);
    held->bytes = bytes;
    ledger_charge(&session->memory, bytes);
    DL_APPEND(client->states, held);
    client->state_count++;
    json_put_number(request->result, "state", (double)held->number);
    json_put_number(request->result, "revision", (double)held->state.revision->number);
    json_put_number(request->result, "time", held->state.revision->time);
    return request_await_generations(request, NULL); // Or they could pile up without bound.
}

bool handle_release(struct request *request)
{
    struct held_state *held = find(request, "state");
    if (held) {
        release(request->client, held);
    }
    return held != NULL;
}
