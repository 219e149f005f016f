// The keys and arrays of terrains and scatters. Their tiles and cells are the held revision's.
#include "daemon/schema/export.h"

#include "common/terrain/rows.h"
#include "daemon/schema/read.h"
#include "daemon/world/outdoors/scatter.h"
#include "daemon/world/outdoors/terrain.h"

enum { TILE_SAMPLES = TILE_SIDE * TILE_SIDE, SAMPLE_BYTES = sizeof(float) + 1, ALIGNMENT = 4 };

static const uint8_t *arena_of(const struct world_copy *copy)
{
    return copy->revision->params.store->arena->base;
}

static const struct snapshot *snapshot_of(const struct world_copy *copy)
{
    return (const void *)(arena_of(copy) + copy->revision->snapshot);
}

static void *take_room(struct exporter *exporter, size_t bytes)
{
    uint8_t *room = exporter->room;
    exporter->room += round_up(bytes, ALIGNMENT);
    return room;
}

size_t export_ground_bytes(const struct grid *grid)
{
    return patch_count(grid_samples(grid)) * SAMPLE_BYTES;
}

void export_ground(struct json_writer *json, attachment_list *attachments,
                   const struct ground *ground, float *heights)
{
    size_t columns = (size_t)ground->grid.samples[0], rows = (size_t)ground->grid.samples[1];
    uint8_t *layers = (uint8_t *)(heights + rows * columns);
    ground_read(ground, &(struct samples){.patch = grid_samples(&ground->grid),
                                          .heights = heights,
                                          .layers = layers});
    attachment_put_array(json, attachments, "heights", "float32", heights, sizeof(float), rows,
                         columns);
    attachment_put_array(json, attachments, "layer_map", "uint8", layers, 1, rows, columns);
}

void export_terrain(struct exporter *exporter, const struct object *object)
{
    const struct terrain *terrain = object->terrain;
    const uint8_t *arena = arena_of(exporter->copy);
    struct json_writer *json = exporter->json;
    json_open_object(json, "terrain");
    json_put_numbers(json, "size", terrain->size, 2);
    json_open_list(json, "layers");
    for (int i = 0; i < terrain->layer_count; i++) {
        const struct terrain_layer *layer = &terrain->layers[i];
        keys_write_object(
            &layer_keys, NULL, layer,
            &(struct key_output){.json = json,
                                 .except = layer->texture.asset ? NULL : "texture_size",
                                 .context = exporter});
    }
    json_close_list(json);
    struct ground ground = terrain_row_ground(
        arena, snapshot_find_terrain(arena, snapshot_of(exporter->copy), object->id));
    export_ground(json, exporter->attachments, &ground,
                  take_room(exporter, export_ground_bytes(&terrain->grid)));
    json_close_object(json);
}

void export_scatter(struct exporter *exporter, const struct scatter *scatter)
{
    const char *unused = scatter->rule.density > 0 ? "grid jitter" : "density spacing";
    keys_write_object(
        &scatter_keys, "scatter", scatter,
        &(struct key_output){.json = exporter->json, .except = unused, .context = exporter});
}

// The row of a scatter that may not be what its rule and the ground now give; otherwise NULL.
static const struct scatter_row *stale_row(const struct world_copy *copy,
                                           const struct object *object)
{
    const struct scatter *scatter = object->scatter;
    return scatter && (!scatter->refresh.refresh ||
                       (!scatter->refresh.on_paint && scatter->layers.count > 0))
               ? snapshot_find_scatter(arena_of(copy), snapshot_of(copy), object->id)
               : NULL;
}

// The runtime scatter's tile at that place, unless it is the terrain's own.
static const struct tile *old_tile(const struct world_copy *copy, const struct scatter_row *row,
                                   uint32_t place)
{
    const uint8_t *arena = arena_of(copy);
    const uint64_t *own = (const void *)(arena + row->tiles);
    const uint64_t *present =
        (const void *)(arena + snapshot_terrains(arena, snapshot_of(copy))[row->terrain].tiles);
    return own[place] != present[place] ? (const void *)(arena + own[place]) : NULL;
}

static size_t count_old_tiles(const struct world_copy *copy, const struct scatter_row *row)
{
    size_t count = 0;
    for (uint32_t place = 0; place < row->cells.count; place++) {
        count += old_tile(copy, row, place) != NULL;
    }
    return count;
}

static size_t stale_bytes(const struct world_copy *copy, const struct scatter_row *row)
{
    return scatter_kind(&row->lattice.rule) == SCATTER_RUNTIME
               ? count_old_tiles(copy, row) *
                     (sizeof(uint32_t) + (size_t)TILE_SAMPLES * SAMPLE_BYTES)
               : row->reserved * sizeof(float);
}

size_t export_room(const struct world_copy *copy, const struct object *object)
{
    const struct scatter_row *row = stale_row(copy, object);
    size_t ground = object->terrain ? export_ground_bytes(&object->terrain->grid) : 0;
    return round_up(row ? stale_bytes(copy, row) : ground, ALIGNMENT);
}

static void put_old_tiles(struct exporter *exporter, const struct scatter_row *row, void *room)
{
    size_t count = count_old_tiles(exporter->copy, row), next = 0;
    uint32_t *places = room;
    float *heights = (float *)(places + count);
    uint8_t *layers = (uint8_t *)(heights + count * TILE_SAMPLES);
    for (uint32_t place = 0; place < row->cells.count; place++) {
        const struct tile *tile = old_tile(exporter->copy, row, place);
        if (tile) {
            memcpy(heights + next * TILE_SAMPLES, tile->heights, sizeof tile->heights);
            memcpy(layers + next * TILE_SAMPLES, tile->layers, sizeof tile->layers);
            places[next++] = place;
        }
    }
    if (count > 0) {
        attachment_put_array(exporter->json, exporter->attachments, "tiles", "uint32", places,
                             sizeof *places, count, 1);
        attachment_put_array(exporter->json, exporter->attachments, "tile_heights", "float32",
                             heights, sizeof *heights, count, TILE_SAMPLES);
        attachment_put_array(exporter->json, exporter->attachments, "tile_layers", "uint8", layers,
                             1, count, TILE_SAMPLES);
    }
}

static void put_cells(struct exporter *exporter, const struct scatter_row *row, float *heights)
{
    uint32_t per_cell = lattice_per_cell(&row->lattice), bytes = per_cell * sizeof *heights;
    for (uint32_t cell = 0; cell < row->cells.count; cell++) {
        memcpy(heights + (size_t)cell * per_cell,
               snapshot_row(arena_of(exporter->copy), &row->cells, cell, bytes), bytes);
    }
    attachment_put_array(exporter->json, exporter->attachments, "cells", "float32", heights,
                         sizeof *heights, row->cells.count, per_cell);
}

void export_outdoor_state(struct exporter *exporter, const struct object *object)
{
    struct box bounds = object->terrain ? object->terrain->bounds : object->scatter->bounds;
    json_put_numbers(exporter->json, "heights_seen", (double[]){bounds.low.z, bounds.high.z}, 2);
    const struct scatter_row *row = stale_row(exporter->copy, object);
    void *room = row ? take_room(exporter, stale_bytes(exporter->copy, row)) : NULL;
    if (row && scatter_kind(&row->lattice.rule) == SCATTER_RUNTIME) {
        put_old_tiles(exporter, row, room);
    } else if (row) {
        put_cells(exporter, row, room);
    }
}
