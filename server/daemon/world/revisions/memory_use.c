// How much memory a world takes.
#include "daemon/world/internal.h"
#include "daemon/world/outdoors/scatter.h"
#include "daemon/world/outdoors/terrain.h"
#include "daemon/world/revisions/revision.h"
#include "daemon/world/robot.h"

// Tables and earlier states share chunks, so each is marked with the tally that has counted it.
static size_t uncounted_bytes(struct chunk *const *chunks, size_t count, uint64_t tally)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const struct table_params *params = &chunks[i]->params;
        if (chunks[i]->tally != tally) {
            bytes += arena_block_bytes((size_t)params->row_bytes * params->chunk_rows);
        }
        chunks[i]->tally = tally;
    }
    return bytes;
}

static size_t table_share_bytes(const struct table *table, uint64_t tally)
{
    return uncounted_bytes(table->chunks.items, table->chunks.count, tally);
}

size_t world_bytes(const struct world *world)
{
    static uint64_t tally;
    tally++;
    size_t bytes =
        cameras_cost(HASH_COUNT(world->cameras)) + world->labels->bytes +
        table_share_bytes(&world->records, tally) + table_share_bytes(&world->proxies, tally) +
        table_share_bytes(&world->keypoints, tally) + table_share_bytes(&world->joints, tally);
    for (const struct object *object = world->objects; object; object = object->hh.next) {
        bytes += world_heap_bytes(object->name, object->label) + portal_bytes(object->portal) +
                 robot_bytes(object->body.model.asset->model);
        bytes += object->terrain   ? table_share_bytes(&object->terrain->tiles, tally)
                 : object->scatter ? table_share_bytes(&object->scatter->table, tally)
                                   : 0;
    }
    ARRAY_EACH (world->history, state) {
        bytes += arena_block_bytes((*state)->snapshot_bytes) +
                 uncounted_bytes((*state)->chunks.items, (*state)->chunks.count, tally);
    }
    return bytes;
}
