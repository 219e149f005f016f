#include "daemon/world/outdoors/terrain.h"

#include "daemon/world/internal.h"
#include "daemon/world/outdoors/refresh.h"
#include "daemon/world/outdoors/scatter.h"

#define STROKE_IDLE_S 10.0

static size_t tiles_cost(size_t count)
{
    return count * (arena_block_bytes(sizeof(struct tile)) + sizeof(struct chunk));
}

size_t terrain_cost(const struct terrain *terrain)
{
    return tiles_cost(patch_count(grid_tiles(&terrain->grid)));
}

struct ground terrain_ground(const struct terrain *terrain)
{
    return (struct ground){.grid = terrain->grid,
                           .arena = terrain->tiles.params.store->arena->base,
                           .tiles = terrain->offsets,
                           .window = grid_tiles(&terrain->grid)};
}

struct object *terrain_find(const struct world *world, const char *name, struct error *err)
{
    struct object *object = world_find(world, name, err);
    if (object && !object->terrain) {
        error_set(err, ERROR_NOT_FOUND, "object '%s' is not a terrain", name);
        return NULL;
    }
    return object;
}

int terrain_find_layer(const struct terrain *terrain, const char *name, struct error *err)
{
    for (int i = 0; i < terrain->layer_count; i++) {
        if (strcmp(terrain->layers[i].name, name) == 0) {
            return i;
        }
    }
    error_set(err, ERROR_NOT_FOUND, "the terrain has no layer '%s'; its first is '%s'", name,
              terrain->layers[0].name);
    return -1;
}

uint64_t terrain_next_serial(void)
{
    static uint64_t last_serial;
    return ++last_serial;
}

static void seal(struct terrain *terrain, uint32_t index, struct tile *tile)
{
    tile->serial = terrain_next_serial();
    terrain->offsets[index] = terrain->tiles.chunks.items[index]->offset;
}

void terrain_add(struct world *world, struct object *object, const struct terrain *given)
{
    struct terrain *terrain = object->terrain = memory_copy(given, sizeof *given);
    size_t count = patch_count(grid_tiles(&terrain->grid));
    terrain->built = NULL;
    terrain->height_source = (struct height_source){0};
    terrain->tiles.params = (struct table_params){.store = world->store,
                                                  .ledger = world->ledger,
                                                  .row_bytes = sizeof(struct tile),
                                                  .chunk_rows = 1,
                                                  .row_models = 0};
    terrain->offsets = memory_resize(NULL, count, sizeof *terrain->offsets);
    for (uint32_t i = 0; i < count; i++) {
        struct tile *tile = table_write(&terrain->tiles, table_append(&terrain->tiles));
        *tile = given->built[i];
        seal(terrain, i, tile);
    }
    struct ground ground = terrain_ground(terrain);
    terrain->bounds = ground_bounds(&ground, ground.window);
    for (struct terrain_layer *layer = terrain->layers;
         layer < terrain->layers + terrain->layer_count; layer++) {
        layer->slot = world_take_slot(world, object->body.model.asset);
    }
    ARRAY_PUSH(world->terrains, object);
}

void terrain_drop(struct world *world, struct object *object)
{
    struct terrain *terrain = object->terrain;
    for (const struct terrain_layer *layer = terrain->layers;
         layer < terrain->layers + terrain->layer_count; layer++) {
        table_set_model(&world->records, layer->slot, RECORD_TEXTURE, NULL);
        world_give_slot(world, layer->slot, object->body.model.asset);
        world_use(world, layer->texture.asset, -1);
    }
    ARRAY_REMOVE(world->terrains, object);
    table_clear(&terrain->tiles);
    free(terrain->offsets);
    free(terrain);
}

static void set_stroke_end(struct world *world, const struct object *object, double time)
{
    object->terrain->stroke_ends = time;
    ARRAY_EACH (world->scatters, scatter) {
        if ((*scatter)->scatter->on == object) {
            (*scatter)->scatter->subscriber.stroke_ends = time;
        }
    }
}

void terrain_set_stroke(struct world *world, struct object *object, bool open)
{
    object->terrain->stroke += open;
    set_stroke_end(world, object, open ? refresh_clock(world) + STROKE_IDLE_S : -INFINITY);
}

static void note_edit(struct world *world, struct object *object, struct journal_entry *entry,
                      enum change edit)
{
    struct terrain *terrain = object->terrain;
    double now = refresh_clock(world);
    if (now < terrain->stroke_ends) {
        set_stroke_end(world, object, now + STROKE_IDLE_S);
    } else {
        terrain->stroke++;
    }
    terrain->edit_revision = world->edit_revision = world->revision;
    entry->changed = edit;
    entry->terrain = object->id;
    entry->stroke = terrain->stroke;
    listener_note_edit(&world->listener, &world->journal);
}

bool terrain_brush(struct world *world, struct object *object, const struct brush *brush,
                   struct error *err)
{
    struct terrain *terrain = object->terrain;
    const struct grid *grid = &terrain->grid;
    struct patch patch = brush_patch(brush, grid), tiles = grid_tiles_holding(grid, patch);
    if (patch_count(patch) > LIMIT_BRUSH_SAMPLES) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED,
                          "this brush covers %zu samples; the limit is %d", patch_count(patch),
                          LIMIT_BRUSH_SAMPLES);
    }
    if (patch_count(patch) == 0) {
        return true;
    }
    enum change edit = brush->mode == BRUSH_PAINT ? CHANGED_PAINT : CHANGED_HEIGHT;
    if (!refresh_before_edit(world, object->id, edit, err) ||
        !world_admit(world, tiles_cost(patch_count(tiles)), err)) {
        return false;
    }
    struct ground ground = terrain_ground(terrain);
    struct samples samples = brush_apply(brush, &ground);
    struct box before = ground_bounds(&ground, tiles);
    struct journal_entry *entry = world_advance(world);
    PATCH_EACH (tiles, x, y) {
        uint32_t index = (uint32_t)patch_index(ground.window, x, y);
        struct tile *tile = table_write(&terrain->tiles, index);
        tile_take(tile, grid, x, y, &samples);
        seal(terrain, index, tile);
    }
    free(samples.heights);
    struct box heights = box_union(before, ground_bounds(&ground, tiles));
    terrain->bounds = box_union(terrain->bounds, heights);
    // A sample moves the triangles around it, and the normals of the samples next to it.
    struct patch reached =
        patch_meet(patch_grown(patch, brush->mode == BRUSH_PAINT ? 1 : 2), grid_samples(grid));
    entry->box = rect_raised(grid_rect(grid, reached), heights.low.z, heights.high.z);
    note_edit(world, object, entry, edit);
    return true;
}
