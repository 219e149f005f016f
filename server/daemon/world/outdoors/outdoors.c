// Terrains and scatters as objects of a world: admitting them, and writing them into a snapshot.
#include "common/terrain/rows.h"
#include "daemon/world/internal.h"
#include "daemon/world/outdoors/scatter.h"
#include "daemon/world/outdoors/terrain.h"
#include "daemon/world/revisions/revision.h"

void outdoors_count(struct outdoor_tally *tally, const struct object_spec *spec)
{
    tally->terrains += spec->terrain != NULL;
    tally->scatters += spec->scatter != NULL;
    tally->ids += 1 + (spec->scatter ? (uint64_t)spec->scatter->reserved : 0);
    tally->bytes += spec->terrain   ? terrain_cost(spec->terrain)
                    : spec->scatter ? spec->scatter->bytes
                                    : 0;
}

bool outdoors_admit(const struct world *world, struct outdoor_tally added, bool replaces,
                    struct error *err)
{
    if (added.terrains + (replaces ? 0 : world->terrains.count) > LIMIT_TERRAINS ||
        added.scatters + (replaces ? 0 : world->scatters.count) > LIMIT_SCATTERS) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED,
                          "a world holds at most %d terrains and %d scatters", LIMIT_TERRAINS,
                          LIMIT_SCATTERS);
    }
    return added.ids + (replaces ? 0 : world->last_id) <= UINT32_MAX ||
           error_fail(err, ERROR_LIMIT_EXCEEDED,
                      replaces ? "the scene needs more ids than 32 bits hold"
                               : "too few ids are left; load a scene to start afresh");
}

bool outdoors_check_change(const struct object *object, const struct object_spec *change,
                           struct error *err)
{
    bool ok = (!object->terrain && !object->scatter) ||
              object_check_outdoors(change, object->terrain, err);
    if (ok && object->terrain && (change->given & FIELD_POSITION)) {
        ok = error_fail(err, ERROR_INVALID_ARGUMENT, "a terrain cannot move");
    }
    if (!ok) {
        error_prefix(err, "object '%s'", object->name);
    }
    return ok;
}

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
