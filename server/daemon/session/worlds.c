#include "daemon/session/worlds.h"

#include <assert.h>
#include <sodium.h>
#include <utlist.h>

#include "core/base/random.h"
#include "core/json/read.h"
#include "daemon/world/outdoors/refresh.h"

enum { TICK_MS = 20 };

struct stepper {
    uint64_t session, steps;
};

struct world_entry {
    uint64_t number;
    uint64_t identity;     // The same in each run of a program, whatever other clients do.
    struct session *owner; // NULL if it is shared.
    char *name;
    struct world *world;
    struct service *service;
    ARRAY(struct stepper) steppers;
    struct world_entry *prev, *next; // Among the awake; `prev` is NULL otherwise.
    UT_hash_handle hh;
};

static void put_to_sleep(struct world_entry *entry)
{
    if (entry->prev) {
        DL_DELETE(entry->service->awake, entry);
        entry->prev = NULL;
    }
}

static void on_tick(uv_timer_t *timer)
{
    struct service *service = timer->data;
    struct world_entry *entry, *next;
    DL_FOREACH_SAFE (service->awake, entry, next) {
        if (entry->world->refresh_paused || !refresh_tick(entry->world)) {
            put_to_sleep(entry);
        }
    }
    if (!service->awake) {
        uv_timer_stop(timer);
    }
}

static void on_wake(void *context)
{
    struct world_entry *entry = context;
    uv_timer_t *timer = &entry->service->refresh_timer;
    if (!entry->prev && !uv_is_closing((uv_handle_t *)timer)) {
        DL_APPEND(entry->service->awake, entry);
        if (!uv_is_active((uv_handle_t *)timer)) {
            uv_timer_start(timer, on_tick, TICK_MS, TICK_MS);
        }
    }
}

static void on_generate(void *context, struct generation *generation)
{
    struct world_entry *entry = context;
    scatter_queue_submit(&entry->service->scatter_queue, generation, entry->owner);
}

static struct world_entry *find_entry(const struct service *service, uint64_t number)
{
    struct world_entry *entry;
    HASH_FIND(hh, service->worlds, &number, sizeof number, entry);
    return entry;
}

struct world *worlds_find(const struct session *session, uint64_t number, struct error *err)
{
    const struct world_entry *entry = find_entry(session->service, number);
    if (!entry || (entry->owner && entry->owner != session)) {
        error_set(err, ERROR_NOT_FOUND, "there is no such world; it may have been deleted");
        return NULL;
    }
    return entry->world;
}

static struct stepper *find_stepper(const struct world_entry *entry, const struct session *session)
{
    ARRAY_EACH (entry->steppers, stepper) {
        if (stepper->session == session->number) {
            return stepper;
        }
    }
    return NULL;
}

uint64_t worlds_identity(const struct session *session, uint64_t number)
{
    return find_entry(session->service, number)->identity;
}

uint64_t worlds_count_step(const struct session *session, uint64_t number)
{
    struct world_entry *entry = find_entry(session->service, number);
    struct stepper *stepper = find_stepper(entry, session);
    if (stepper) {
        return stepper->steps++;
    }
    ARRAY_PUSH(entry->steppers, (struct stepper){.session = session->number, .steps = 1});
    return 0;
}

size_t worlds_count(const struct service *service)
{
    return HASH_COUNT(service->worlds);
}

size_t worlds_count_portals(const struct service *service)
{
    size_t count = 0;
    for (const struct world_entry *entry = service->worlds; entry; entry = entry->hh.next) {
        count += entry->world->portals.count;
    }
    return count;
}

static size_t *count_of(struct service *service, struct session *owner)
{
    return owner ? &owner->worlds : &service->shared_worlds;
}

static void delete_entry(struct service *service, struct world_entry *entry)
{
    assert(service->worlds && !service->worlds->hh.prev);
    HASH_DEL(service->worlds, entry);
    --*count_of(service, entry->owner);
    ledger_refund(entry->world->ledger, sizeof *entry->world);
    world_destroy(entry->world);
    put_to_sleep(entry);
    free(entry->steppers.items);
    free(entry->name);
    free(entry);
}

void worlds_delete_all(struct service *service, struct session *owner)
{
    struct world_entry *entry = service->worlds;
    while (entry) {
        struct world_entry *next = entry->hh.next;
        struct stepper *stepper = owner ? find_stepper(entry, owner) : NULL;
        if (entry->owner == owner) {
            delete_entry(service, entry);
        } else if (stepper) {
            *stepper = entry->steppers.items[--entry->steppers.count];
        }
        entry = next;
    }
}

bool worlds_resolve(const struct session *session, struct asset_ref *ref, bool image,
                    struct error *err)
{
    if (!ref->given) {
        return true;
    }
    ref->asset = store_find_allowed(&session->service->store, &session->scope, &ref->hash);
    if (!ref->asset) {
        char text[2 * sizeof ref->hash + 1];
        sodium_bin2hex(text, sizeof text, ref->hash.bytes, sizeof ref->hash);
        return error_fail(err, ERROR_UNKNOWN_MODEL, "model %s must be uploaded first", text);
    }
    return !image || ref->asset->model->images.count > 0 ||
           json_invalid(err, "an image is wanted, but this upload is a model with none");
}

bool worlds_resolve_body(const struct session *session, struct body *body, struct error *err)
{
    if (body->shape != SHAPE_NONE) {
        body->model.asset = session->service->store.shapes[body->shape];
    }
    return worlds_resolve(session, &body->model, false, err);
}

bool worlds_resolve_settings(const struct session *session, struct scene *scene, struct error *err)
{
    return worlds_resolve(session, &scene->photo, true, err) &&
           worlds_resolve(session, &scene->environment_image, true, err) &&
           worlds_resolve(session, &scene->sky_image, true, err);
}

static struct world_entry *create_entry(struct session *session, const char *name,
                                        struct error *err)
{
    struct service *service = session->service;
    struct session *owner = name ? NULL : session;
    struct ledger *ledger = owner ? &owner->memory : &service->memory;
    size_t most = owner ? LIMIT_SESSION_WORLDS : (size_t)LIMIT_SHARED_WORLDS;
    if (*count_of(service, owner) >= most) {
        error_set(err, ERROR_LIMIT_EXCEEDED, "there are %zu %s worlds already; delete one", most,
                  owner ? "private" : "shared");
        return NULL;
    }
    if (!store_make_room(&service->store, ledger, sizeof(struct world), err)) {
        return NULL;
    }
    ledger_charge(ledger, sizeof(struct world));
    ++*count_of(service, owner);
    struct world_entry *entry = memory_zeroed(1, sizeof *entry);
    entry->number = ++service->last_world;
    entry->identity = owner ? random_mix(owner->worlds_opened++) : 1;
    for (const char *letter = name; letter && *letter; letter++) {
        entry->identity = random_mix(entry->identity + (uint8_t)*letter);
    }
    entry->owner = owner;
    entry->service = service;
    entry->name = memory_copy_text(name);
    entry->world = world_create(
        &service->store, owner ? &owner->scope : &service->store.shared, ledger,
        (struct world_host){.generate = on_generate, .wake = on_wake, .context = entry});
    HASH_ADD(hh, service->worlds, number, sizeof entry->number, entry);
    return entry;
}

uint64_t worlds_open(struct session *session, const char *name, struct error *err)
{
    struct world_entry *entry = name ? session->service->worlds : NULL;
    while (entry && !(entry->name && strcmp(entry->name, name) == 0)) {
        entry = entry->hh.next;
    }
    entry = entry ? entry : create_entry(session, name, err);
    return entry ? entry->number : 0;
}

void worlds_put_shared_names(const struct service *service, struct json_writer *json)
{
    for (const struct world_entry *entry = service->worlds; entry; entry = entry->hh.next) {
        if (entry->name) {
            json_put_text(json, NULL, entry->name);
        }
    }
}

void worlds_delete(struct service *service, uint64_t number)
{
    delete_entry(service, find_entry(service, number));
}
