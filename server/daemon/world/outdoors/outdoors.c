// Writes a world's terrains and scatters into a snapshot.
#include "common/terrain/rows.h"
#include "daemon/world/internal.h"
#include "daemon/world/outdoors/scatter.h"
#include "daemon/world/outdoors/terrain.h"
#include "daemon/world/revisions/revision.h"

size_t outdoors_chunks(const struct world *world)
{
    size_t chunks = 0;
    ARRAY_EACH (world->terrains, object) {
        chunks += (*object)->terrain->tiles.chunks.count;
    }
    ARRAY_EACH (world->scatters, object) {
        chunks += (*object)->scatter->table.chunks.count;
    }
    return chunks;
}

size_t outdoors_rows_bytes(const struct world *world)
{
    return world->terrains.count * sizeof(struct terrain_row) +
           world->scatters.count * sizeof(struct scatter_row);
}

void outdoors_write(const struct world *world, struct revision *revision, uint64_t offset)
{
    struct arena *arena = world->store->arena;
    struct snapshot *snapshot = arena_at(arena, revision->snapshot);
    snapshot->terrain_count = (uint32_t)world->terrains.count;
    snapshot->scatter_count = (uint32_t)world->scatters.count;
    struct terrain_row *terrain_row = arena_at(arena, snapshot->terrains = offset);
    struct scatter_row *scatter_row =
        arena_at(arena, snapshot->scatters = offset + world->terrains.count * sizeof *terrain_row);
    ARRAY_EACH (world->terrains, object) {
        const struct terrain *terrain = (*object)->terrain;
        *terrain_row =
            (struct terrain_row){.id = (*object)->id,
                                 .slot = (*object)->slot,
                                 .grid = terrain->grid,
                                 .tiles = revision_share_table(revision, &terrain->tiles).chunks,
                                 .low = terrain->bounds.low.z,
                                 .high = terrain->bounds.high.z,
                                 .layer_count = (uint32_t)terrain->layer_count};
        for (int i = 0; i < terrain->layer_count; i++) {
            terrain_row->layer_slots[i] = terrain->layers[i].slot;
        }
        terrain_row++;
    }
    ARRAY_EACH (world->scatters, object) {
        const struct scatter *scatter = (*object)->scatter;
        struct snapshot_table table = revision_share_table(revision, &scatter->table);
        const struct terrain_row *on =
            snapshot_find_terrain(arena->base, snapshot, scatter->on->id);
        *scatter_row++ = (struct scatter_row){
            .id = (*object)->id,
            .slot = (*object)->slot,
            .reserved = scatter->reserved,
            .terrain = (uint32_t)(on - snapshot_terrains(arena->base, snapshot)),
            .lattice = scatter->lattice,
            .cells = table,
            .tiles = table.chunks};
    }
}
