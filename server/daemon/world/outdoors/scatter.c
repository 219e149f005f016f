#include "daemon/world/outdoors/scatter.h"

#include "daemon/world/internal.h"
#include "daemon/world/outdoors/generation.h"
#include "daemon/world/outdoors/refresh.h"
#include "daemon/world/outdoors/terrain.h"

enum { CHUNK_BYTES = 16 << 10 };

struct scatter *scatter_copy(const struct scatter *scatter)
{
    struct scatter *copy = memory_copy(scatter, sizeof *scatter);
    copy->layers = (struct name_list){0};
    name_list_assign(&copy->layers, &scatter->layers);
    return copy;
}

void scatter_destroy(struct scatter *scatter)
{
    if (scatter) {
        free(scatter->layers.text.items);
        free(scatter);
    }
}

static bool check_size(const struct scatter *scatter, double candidates, struct error *err)
{
    const struct scatter_lattice *lattice = &scatter->lattice;
    bool runtime = scatter_kind(&scatter->rule) == SCATTER_RUNTIME;
    double most = runtime ? UINT32_MAX - 1 : LIMIT_SCATTER_CANDIDATES;
    if (candidates > most) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED,
                          "it would have %.0f candidates, and the limit is %.0f; lower its "
                          "density, or give it a 'region'%s",
                          candidates, most, runtime ? "" : " or a 'radius'");
    }
    double nearby = runtime;
    for (int axis = 0; axis < 2; axis++) {
        nearby *= fmin(2 * scatter->rule.radius / lattice->pitch[axis] + 2, lattice->sites[axis]);
    }
    return nearby <= LIMIT_RUNTIME_CANDIDATES ||
           error_fail(
               err, ERROR_LIMIT_EXCEEDED,
               "it would have %.0f candidates in the square around its radius; the limit is %d",
               nearby, LIMIT_RUNTIME_CANDIDATES);
}

bool scatter_fit(struct scatter *scatter, const struct terrain *terrain, struct error *err)
{
    scatter->rule.layers = scatter->layers.count > 0 ? 0 : ~0u;
    NAME_LIST_EACH (scatter->layers, name) {
        int layer = terrain_find_layer(terrain, name, err);
        if (layer < 0) {
            return false;
        }
        scatter->rule.layers |= 1u << layer;
    }
    double candidates = lattice_plan(&scatter->lattice, &scatter->rule, &terrain->grid);
    if (!check_size(scatter, candidates, err)) {
        return false;
    }
    scatter->reserved = (uint32_t)candidates;
    // Twice its heights, since a refresh of all of it comes before the old ones go.
    scatter->bytes =
        sizeof *scatter + (scatter_kind(&scatter->rule) == SCATTER_RUNTIME
                               ? 0
                               : 2 * (scatter->reserved * sizeof(float) + CHUNK_BYTES));
    return true;
}

struct object *scatter_find(const struct world *world, const char *name, struct error *err)
{
    struct object *object = world_find(world, name, err);
    if (object && !object->scatter) {
        error_set(err, ERROR_NOT_FOUND, "object '%s' is not a scatter", name);
        return NULL;
    }
    return object;
}

// Returns the rectangle that it took in hand.
static struct rect sow(struct world *world, struct scatter *scatter, struct patch cells,
                       struct rect box)
{
    const struct terrain *terrain = scatter->on->terrain;
    scatter->bounds =
        rect_raised(scatter->lattice.rule.region, terrain->bounds.low.z, terrain->bounds.high.z);
    if (scatter_kind(&scatter->rule) != SCATTER_RUNTIME) {
        generation_start(world, scatter, cells);
        return lattice_rect(&scatter->lattice, lattice_sites_of(&scatter->lattice, cells));
    }
    struct patch tiles = grid_tiles_under(&terrain->grid, box);
    PATCH_EACH (tiles, x, y) {
        table_share(&scatter->table, &terrain->tiles,
                    patch_index(grid_tiles(&terrain->grid), x, y));
    }
    return grid_rect(&terrain->grid, grid_samples_of(&terrain->grid, tiles));
}

static struct patch all_cells(const struct scatter_lattice *lattice)
{
    return (struct patch){{0, 0}, {lattice->cells[0] - 1, lattice->cells[1] - 1}};
}

uint64_t scatter_regenerate(void *context, struct subscriber *subscriber, enum scatter_kind kind,
                            struct rect box)
{
    struct world *world = context;
    const struct object *object = NULL;
    for (size_t i = 0; !object; i++) {
        object = &world->scatters.items[i]->scatter->subscriber == subscriber
                     ? world->scatters.items[i]
                     : NULL;
    }
    struct scatter *scatter = object->scatter;
    struct patch cells = kind == SCATTER_WHOLE ? all_cells(&scatter->lattice)
                                               : lattice_cells_under(&scatter->lattice, box);
    world_touch(world);
    struct rect sown = sow(world, scatter, cells, box);
    double reach = object_bounds(object).high.z - scatter->bounds.high.z;
    journal_add(&world->journal,
                (struct journal_entry){
                    .revision = world->revision,
                    .box = box_grown(
                        rect_raised(sown, scatter->bounds.low.z, scatter->bounds.high.z), reach),
                    .changed = CHANGED_OBJECTS,
                    .cause = CAUSE_STREAMING});
    return patch_count(cells);
}

void scatter_add(struct world *world, struct object *object, const struct object_spec *spec)
{
    struct scatter *scatter = object->scatter = scatter_copy(spec->scatter);
    const struct scatter_lattice *lattice = &scatter->lattice;
    scatter->on = world_find(world, scatter->terrain, NULL);
    const struct terrain *terrain = scatter->on->terrain;
    struct rect whole = rect_of(terrain->bounds);
    uint32_t row_bytes = lattice_per_cell(lattice) * sizeof(float);
    if (scatter_kind(&scatter->rule) == SCATTER_RUNTIME) {
        scatter->table.params = terrain->tiles.params;
    } else {
        scatter->table.params = (struct table_params){.store = world->store,
                                                      .ledger = world->ledger,
                                                      .row_bytes = row_bytes,
                                                      .chunk_rows = MAX(CHUNK_BYTES / row_bytes, 1),
                                                      .row_models = 0};
        table_grow(&scatter->table, lattice_cell_count(lattice));
    }
    const uint8_t *cells = spec->saved ? spec->saved->cells.data : NULL;
    for (uint32_t cell = 0; cells && cell < scatter->table.count; cell++) {
        memcpy(table_write(&scatter->table, cell), cells + (size_t)cell * row_bytes, row_bytes);
    }
    if (!cells) {
        sow(world, scatter, all_cells(lattice), whole);
    }
    scatter->subscriber =
        (struct subscriber){.rule = scatter->refresh,
                            .kind = scatter_kind(&scatter->rule),
                            .terrain = scatter->on->id,
                            .region = lattice->rule.region,
                            .whole = whole,
                            .lags_paint = scatter->layers.count > 0 && !scatter->refresh.on_paint,
                            .behind = spec->saved != NULL,
                            .stroke_ends = terrain->stroke_ends};
    refresh_clock(world);
    listener_subscribe(&world->listener, &world->journal, &scatter->subscriber);
    world->last_id += scatter->reserved;
    ARRAY_PUSH(world->scatters, object);
}

void scatter_drop(struct world *world, struct object *object)
{
    listener_unsubscribe(&world->listener, &object->scatter->subscriber);
    ARRAY_REMOVE(world->scatters, object);
    table_clear(&object->scatter->table);
    scatter_destroy(object->scatter);
}
