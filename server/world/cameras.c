// A world's named cameras.
#include "world/internal.h"

#include <assert.h>

size_t cameras_cost(size_t count)
{
    return count * (sizeof(struct named_camera) + LIMIT_NAME_BYTES);
}

static struct named_camera *find(const struct world *world, const char *name, struct error *err)
{
    struct named_camera *entry;
    HASH_FIND_STR(world->cameras, name, entry);
    if (!entry && err) {
        error_set(err, ERROR_NOT_FOUND, "the world has no camera '%s'", name);
    }
    return entry;
}

static void drop(struct world *world, struct named_camera *entry)
{
    assert(world->cameras && !world->cameras->hh.prev);
    HASH_DEL(world->cameras, entry);
    ledger_refund(world->ledger, cameras_cost(1));
    free(entry->name);
    free(entry);
}

void cameras_clear(struct world *world)
{
    while (world->cameras) {
        drop(world, world->cameras);
    }
}

void cameras_put(struct world *world, const struct camera_spec *spec)
{
    struct named_camera *entry = find(world, spec->name, NULL);
    if (!entry) {
        entry = memory_zeroed(1, sizeof *entry);
        entry->name = memory_copy_text(spec->name);
        HASH_ADD_KEYPTR(hh, world->cameras, entry->name, strlen(entry->name), entry);
        ledger_charge(world->ledger, cameras_cost(1));
    }
    entry->camera = spec->camera;
}

bool world_add_camera(struct world *world, const struct camera_spec *spec, struct error *err)
{
    if (!find(world, spec->name, NULL) && HASH_COUNT(world->cameras) >= LIMIT_CAMERAS) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED, "a world holds at most %d cameras",
                          LIMIT_CAMERAS);
    }
    if (!world_admit(world, cameras_cost(1), err)) {
        return false;
    }
    world_advance(world);
    cameras_put(world, spec);
    return true;
}

bool world_remove_camera(struct world *world, const char *name, struct error *err)
{
    struct named_camera *entry = find(world, name, err);
    if (!entry) {
        return false;
    }
    world_advance(world);
    drop(world, entry);
    return true;
}

const struct camera *world_find_camera(const struct world *world, const char *name,
                                       struct error *err)
{
    const struct named_camera *entry = find(world, name, err);
    return entry ? &entry->camera : NULL;
}
