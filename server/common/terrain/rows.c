#include "common/terrain/rows.h"

const struct terrain_row *snapshot_find_terrain(const uint8_t *arena,
                                                const struct snapshot *snapshot, uint32_t id)
{
    const struct terrain_row *row = snapshot_terrains(arena, snapshot),
                             *end = row + snapshot->terrain_count;
    while (row < end && row->id != id) {
        row++;
    }
    return row < end ? row : NULL;
}

const struct scatter_row *snapshot_find_scatter(const uint8_t *arena,
                                                const struct snapshot *snapshot, uint32_t id)
{
    const struct scatter_row *row = snapshot_scatters(arena, snapshot),
                             *end = row + snapshot->scatter_count;
    while (row < end && row->id != id) {
        row++;
    }
    return row < end ? row : NULL;
}

bool scatter_row_instance(const uint8_t *arena, const struct snapshot *snapshot,
                          const struct scatter_row *row, const int site[2], struct vec3 viewer,
                          struct candidate *instance)
{
    const struct scatter_lattice *lattice = &row->lattice;
    const struct terrain_row *terrain = &snapshot_terrains(arena, snapshot)[row->terrain];
    *instance = lattice_candidate(lattice, site[0], site[1]);
    if (scatter_kind(&lattice->rule) == SCATTER_RUNTIME) {
        struct ground ground = terrain_row_ground(arena, terrain);
        ground.tiles = (const void *)(arena + row->tiles);
        instance->position.z = terrain->grid.corner.z + lattice_height(lattice, &ground, instance);
        return vec3_length(vec3_sub(instance->position, viewer)) <= lattice->rule.radius;
    }
    uint32_t number = lattice_number(lattice, site[0], site[1]),
             per_cell = lattice_per_cell(lattice);
    const float *heights =
        snapshot_row(arena, &row->cells, number / per_cell, per_cell * sizeof(float));
    instance->position.z = terrain->grid.corner.z + heights[number % per_cell];
    return !isnan(instance->position.z);
}

struct patch scatter_row_sites(const struct scatter_row *row, struct vec3 viewer)
{
    const struct scatter_rule *rule = &row->lattice.rule;
    struct rect around = rect_grown(rect_of((struct box){viewer, viewer}), rule->radius);
    return lattice_sites_under(&row->lattice,
                               scatter_kind(rule) == SCATTER_RUNTIME ? around : rule->region);
}
