// New names for a world's objects and cameras.
#include "daemon/world/internal.h"

#include <assert.h>
#include <stdio.h>

#include "daemon/world/outdoors/scatter.h"

// For uthash's insertion in order, which stops at the first item that compares as greater.
#define IS_FOLLOWER(item, added) ((const void *)(item) == follower)

static void follow(char reference[LIMIT_NAME_BYTES + 1], const char *old, const char *name)
{
    if (strcmp(reference, old) == 0) {
        snprintf(reference, LIMIT_NAME_BYTES + 1, "%s", name);
    }
}

static void follow_list(struct name_list *list, const char *old, const char *name)
{
    struct name_list renamed = {0};
    NAME_LIST_EACH (*list, listed) {
        name_list_add(&renamed, strcmp(listed, old) == 0 ? name : listed);
    }
    free(list->text.items);
    *list = renamed;
}

static void follow_object(struct world *world, const char *old, const char *name)
{
    for (struct named_camera *entry = world->cameras; entry; entry = entry->hh.next) {
        follow(entry->camera.parent, old, name);
    }
    ARRAY_EACH (world->scatters, object) {
        follow((*object)->scatter->terrain, old, name);
    }
    ARRAY_EACH (world->portals, object) {
        struct portal_spec *portal = (*object)->portal;
        ledger_refund(world->ledger, portal_bytes(portal));
        follow(portal->target, old, name);
        follow(portal->stand_in, old, name);
        follow_list(&portal->show_only, old, name);
        follow_list(&portal->hidden, old, name);
        follow_list(&portal->saved, old, name);
        ledger_charge(world->ledger, portal_bytes(portal));
    }
}

bool world_rename(struct world *world, struct object *object, const char *name, struct error *err)
{
    size_t bytes = world_heap_bytes(name, object->label);
    // Removing nothing begins an edit that moves nothing, and shortens a name table that has grown.
    if (!world_admit(world, bytes, err) || !world_remove(world, NULL, 0, err)) {
        return false;
    }
    follow_object(world, object->name, name);
    name_table_add(world->name_table, object->name, 0);
    name_table_add(world->name_table, name, object->id);
    ledger_refund(world->ledger, world_heap_bytes(object->name, object->label));
    ledger_charge(world->ledger, bytes);

    const void *follower = object->hh.next;
    assert(world->objects && !world->objects->hh.prev);
    HASH_DEL(world->objects, object);
    free(object->name);
    object->name = memory_copy_text(name);
    HASH_ADD_KEYPTR_INORDER(hh, world->objects, object->name, strlen(name), object, IS_FOLLOWER);
    return true;
}

void world_rename_camera(struct world *world, struct named_camera *camera, const char *name)
{
    world_advance(world);
    ARRAY_EACH (world->portals, object) {
        follow((*object)->portal->camera, camera->name, name);
    }
    const void *follower = camera->hh.next;
    assert(world->cameras && !world->cameras->hh.prev);
    HASH_DEL(world->cameras, camera);
    free(camera->name);
    camera->name = memory_copy_text(name);
    HASH_ADD_KEYPTR_INORDER(hh, world->cameras, camera->name, strlen(name), camera, IS_FOLLOWER);
}
