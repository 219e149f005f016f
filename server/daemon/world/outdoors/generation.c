#include "daemon/world/outdoors/generation.h"

#include "core/base/clock.h"
#include "daemon/world/outdoors/scatter.h"
#include "daemon/world/outdoors/terrain.h"

struct generation *generation_hold(struct generation *generation)
{
    if (generation) {
        generation->holders++;
    }
    return generation;
}

// Its host holds it until it is done, and by then it holds nothing.
void generation_release(struct generation *generation)
{
    if (generation && --generation->holders == 0) {
        free(generation);
    }
}

static void hold_chunk(struct generation *generation, struct chunk *chunk)
{
    chunk->holders++;
    ARRAY_PUSH(generation->held, chunk);
}

static void pin_ground(struct generation *generation, const struct terrain *terrain,
                       struct rect rect)
{
    struct ground *ground = &generation->ground;
    *ground = terrain_ground(terrain);
    struct patch all = ground->window;
    ground->window = grid_tiles_under(
        &terrain->grid, rect_grown(rect, MAX(terrain->grid.step[0], terrain->grid.step[1]) / 2));
    PATCH_EACH (ground->window, x, y) {
        struct chunk *chunk = terrain->tiles.chunks.items[patch_index(all, x, y)];
        hold_chunk(generation, chunk);
        ARRAY_PUSH(generation->tiles, chunk->offset);
    }
    ground->tiles = generation->tiles.items;
}

// The old chunk may itself be waiting to be filled, so it is copied in this generation's turn.
static void claim_chunk(struct generation *generation, struct table *table, size_t index)
{
    struct chunk *old = table_renew(table, index);
    if (old) {
        ARRAY_PUSH(generation->held, old);
        ARRAY_PUSH(generation->copies, (struct chunk_copy){old, table->chunks.items[index]});
    }
    hold_chunk(generation, table->chunks.items[index]);
}

void generation_start(struct world *world, struct scatter *scatter, struct patch cells)
{
    static uint64_t last_number;
    const struct scatter_lattice *lattice = &scatter->lattice;
    struct table *table = &scatter->table;
    struct generation *generation = memory_zeroed(1, sizeof *generation);
    generation->holders = 1;
    generation->before = world->generation;
    generation->number = ++last_number;
    generation->lattice = *lattice;
    pin_ground(generation, scatter->on->terrain,
               lattice_rect(lattice, lattice_sites_of(lattice, cells)));
    size_t claimed = SIZE_MAX;
    // Whole rows of cells follow one another in the table, and count as one.
    bool wide = patch_side(cells, 0) == lattice->cells[0];
    uint32_t length = (uint32_t)(wide ? patch_count(cells) : (size_t)patch_side(cells, 0)),
             per_chunk = table->params.chunk_rows;
    for (int y = cells.low[1]; y <= (wide ? cells.low[1] : cells.high[1]); y++) {
        uint32_t cell = (uint32_t)y * (uint32_t)lattice->cells[0] + (uint32_t)cells.low[0];
        for (uint32_t end = cell + length, count; cell < end; cell += count) {
            count = MIN(end - cell, per_chunk - cell % per_chunk);
            if (cell / per_chunk != claimed) {
                claim_chunk(generation, table, claimed = cell / per_chunk);
            }
            ARRAY_PUSH(generation->cells, (struct cell_run){cell, count, table_row(table, cell)});
        }
    }
    world->generation = generation;
    world->host.generate(world->host.context, generation);
}

void generation_run(struct generation *generation)
{
    double began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    ARRAY_EACH (generation->copies, copy) {
        chunk_copy(copy->to, copy->from);
    }
    size_t per_cell = lattice_per_cell(&generation->lattice);
    ARRAY_EACH (generation->cells, run) {
        for (uint32_t i = 0; i < run->count; i++) {
            lattice_fill_cell(&generation->lattice, &generation->ground, run->first + i,
                              run->heights + i * per_cell);
        }
    }
    generation->seconds = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
}

void generation_finish(struct generation *generation)
{
    ARRAY_EACH (generation->held, chunk) {
        chunk_release(*chunk);
    }
    free(generation->held.items);
    free(generation->tiles.items);
    free(generation->copies.items);
    free(generation->cells.items);
    generation->seconds += generation->before ? generation->before->seconds : 0;
    generation_release(generation->before);
    generation->before = NULL;
    generation->done = true;
}
