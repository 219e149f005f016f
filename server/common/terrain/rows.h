// Terrains and scatters as a snapshot holds them. Their records only lend a look, and are not
// drawn.
#pragma once
#include "common/scene/snapshot.h"
#include "common/terrain/scatter_lattice.h"

struct terrain_row {
    uint32_t id, slot;
    struct grid grid;
    uint64_t tiles;   // A list of their offsets.
    double low, high; // All heights that it has ever had are within these, in the world.
    uint32_t layer_count, layer_slots[LIMIT_TERRAIN_LAYERS];
};

struct scatter_row {
    uint32_t id, slot, reserved;
    uint32_t terrain; // A place among the snapshot's.
    struct scatter_lattice lattice;
    struct snapshot_table cells; // Rows of lattice_fill_cell, unless it is a runtime scatter.
    uint64_t tiles;              // If it is: the ground as of its last refresh.
};

static inline const struct terrain_row *snapshot_terrains(const uint8_t *arena,
                                                          const struct snapshot *snapshot)
{
    return (const void *)(arena + snapshot->terrains);
}

static inline const struct scatter_row *snapshot_scatters(const uint8_t *arena,
                                                          const struct snapshot *snapshot)
{
    return (const void *)(arena + snapshot->scatters);
}

static inline struct ground terrain_row_ground(const uint8_t *arena, const struct terrain_row *row)
{
    return (struct ground){.grid = row->grid,
                           .arena = arena,
                           .tiles = (const void *)(arena + row->tiles),
                           .window = grid_tiles(&row->grid)};
}

// These two give NULL if it has none of that id.
const struct terrain_row *snapshot_find_terrain(const uint8_t *arena,
                                                const struct snapshot *snapshot, uint32_t id);
const struct scatter_row *snapshot_find_scatter(const uint8_t *arena,
                                                const struct snapshot *snapshot, uint32_t id);

// The instance of a site, for a camera at `viewer`. False if there is none.
bool scatter_row_instance(const uint8_t *arena, const struct snapshot *snapshot,
                          const struct scatter_row *row, const int site[2], struct vec3 viewer,
                          struct candidate *instance);

// The sites that can have one.
struct patch scatter_row_sites(const struct scatter_row *row, struct vec3 viewer);
