// A world's named cameras.
#include "daemon/world/internal.h"

#include <assert.h>

#include "daemon/world/robot.h"

size_t cameras_cost(size_t count)
{
    return count * (sizeof(struct named_camera) + LIMIT_NAME_BYTES);
}

struct named_camera *cameras_find(struct named_camera *table, const char *name, struct error *err)
{
    struct named_camera *entry;
    HASH_FIND_STR(table, name, entry);
    if (!entry && err) {
        error_set(err, ERROR_NOT_FOUND, "the world has no camera '%s'", name);
    }
    return entry;
}

static struct named_camera *add(struct named_camera **table, const char *name)
{
    struct named_camera *entry = memory_zeroed(1, sizeof *entry);
    entry->name = memory_copy_text(name);
    HASH_ADD_KEYPTR(hh, *table, entry->name, strlen(entry->name), entry);
    return entry;
}

struct named_camera *cameras_copy(const struct named_camera *table)
{
    struct named_camera *copy = NULL;
    for (const struct named_camera *entry = table; entry; entry = entry->hh.next) {
        add(&copy, entry->name)->camera = entry->camera;
    }
    return copy;
}

void cameras_free(struct named_camera *table)
{
    struct named_camera *entry = table;
    HASH_CLEAR(hh, table);
    while (entry) {
        struct named_camera *next = entry->hh.next;
        free(entry->name);
        free(entry);
        entry = next;
    }
}

bool cameras_have_mount(const struct world *world, const struct mounted_camera *mounted,
                        struct error *err)
{
    const struct object *parent =
        mounted->parent[0] ? world_find(world, mounted->parent, err) : NULL;
    return parent ? !mounted->link[0] ||
                        robot_check_link(parent->body.model.asset->model, mounted->link, err)
                  : !mounted->parent[0];
}

bool cameras_check_links(const struct scene *scene, struct error *err)
{
    struct entry {
        const struct model *model;
        UT_hash_handle hh;
    } *entries = NULL, *by_name = NULL, *found;
    bool ok = true;
    ARRAY_EACH (scene->cameras, spec) {
        if (!ok || !spec->camera.link[0]) {
            continue;
        }
        for (size_t i = entries ? scene->objects.count : 0; i < scene->objects.count; i++) {
            const struct object_spec *object = &scene->objects.items[i];
            entries = entries ? entries : memory_zeroed(scene->objects.count, sizeof *entries);
            entries[i].model = object->body.model.asset->model;
            HASH_ADD_KEYPTR(hh, by_name, object->name, strlen(object->name), &entries[i]);
        }
        HASH_FIND_STR(by_name, spec->camera.parent, found);
        ok = !found || robot_check_link(found->model, spec->camera.link, err);
        if (!ok) {
            error_prefix(err, "camera '%s': parent", spec->name);
        }
    }
    HASH_CLEAR(hh, by_name);
    free(entries);
    return ok;
}

bool cameras_check_parent(const struct world *world, const struct camera_spec *spec,
                          struct error *err)
{
    bool ok = cameras_have_mount(world, &spec->camera, err);
    return ok || error_fail_in(err, "camera '%s': parent", spec->name);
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
    ledger_refund(world->ledger, cameras_cost(HASH_COUNT(world->cameras)));
    cameras_free(world->cameras);
    world->cameras = NULL;
}

void cameras_put(struct world *world, const struct camera_spec *spec)
{
    struct named_camera *entry = cameras_find(world->cameras, spec->name, NULL);
    if (!entry) {
        entry = add(&world->cameras, spec->name);
        ledger_charge(world->ledger, cameras_cost(1));
    }
    entry->camera = spec->camera;
}

bool world_add_camera(struct world *world, const struct camera_spec *spec, struct error *err)
{
    if (!cameras_find(world->cameras, spec->name, NULL) &&
        HASH_COUNT(world->cameras) >= LIMIT_CAMERAS) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED, "a world holds at most %d cameras",
                          LIMIT_CAMERAS);
    }
    if (!cameras_check_parent(world, spec, err) || !world_admit(world, cameras_cost(1), err)) {
        return false;
    }
    world_advance(world);
    cameras_put(world, spec);
    return true;
}

bool world_remove_camera(struct world *world, const char *name, struct error *err)
{
    struct named_camera *entry = cameras_find(world->cameras, name, err);
    if (!entry) {
        return false;
    }
    world_advance(world);
    drop(world, entry);
    return true;
}
