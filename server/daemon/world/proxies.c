// In proxy mode every mesh of an annotated object has a proxy. An object's proxies lie side by
// side in the table, whose chunks are the batches.
#include "daemon/world/internal.h"

#include "daemon/world/annotation.h"

size_t proxies_cost(const struct world *world, size_t meshes)
{
    return world->proxy_mode ? table_cost(&world->proxies.params, meshes) : 0;
}

void proxies_drop(struct world *world, struct object *object)
{
    for (uint32_t i = 0; i < object->proxy_count; i++) {
        struct proxy *proxy = table_write(&world->proxies, object->first_proxy + i);
        proxy->slot = PROXY_UNUSED;
    }
    world->unused_proxies += object->proxy_count;
    object->proxy_count = 0;
}

void proxies_sync(struct world *world, struct object *object)
{
    bool annotated =
        object->annotation != ANNOTATION_NONE || (object->part_annotations && !object->stand_in);
    uint32_t wanted = world->proxy_mode && annotated ? annotation_meshes(world, object) : 0;
    if (wanted != object->proxy_count) {
        proxies_drop(world, object);
        object->first_proxy = world->proxies.count;
        for (; object->proxy_count < wanted; object->proxy_count++) {
            table_append(&world->proxies);
        }
    }
    for (uint32_t part = 0; part < wanted; part++) {
        uint32_t color = object->stand_in ? object->annotation : annotation_of_part(object, part);
        struct proxy *proxy = table_write(&world->proxies, object->first_proxy + part);
        *proxy = (struct proxy){object->stand_in ? object->stand_in->slot : object->slot, part,
                                color == ANNOTATION_NONE ? 0 : color};
    }
    world_publish(world, object);
}

void proxies_rebuild(struct world *world, uint32_t batch_size)
{
    table_clear(&world->proxies);
    world->proxies.params.chunk_rows = batch_size;
    world->unused_proxies = 0;
    for (struct object *object = world->objects; object; object = object->hh.next) {
        object->proxy_count = 0;
        proxies_sync(world, object);
    }
}

void proxies_tidy(struct world *world)
{
    // A rebuild visits every object, so it waits for as many unused rows as there are objects.
    if (world->unused_proxies > world->proxies.count / 2 &&
        world->unused_proxies >= HASH_COUNT(world->objects)) {
        proxies_rebuild(world, world->proxies.params.chunk_rows);
    }
}
