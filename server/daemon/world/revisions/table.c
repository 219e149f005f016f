#include "daemon/world/revisions/table.h"

#include "core/base/log.h"

static size_t chunk_bytes(const struct table_params *params)
{
    return (size_t)params->row_bytes * params->chunk_rows;
}

static void *row_at(const struct chunk *chunk, uint32_t row)
{
    return arena_at(chunk->params.store->arena,
                    chunk->offset + (uint64_t)row * chunk->params.row_bytes);
}

uint64_t table_take_block(const struct table_params *params, size_t size)
{
    uint64_t offset = arena_take(params->store->arena, size);
    if (!offset) {
        log_line(LOG_ERROR, "out of shared memory");
        _Exit(EXIT_FAILURE);
    }
    ledger_charge(params->ledger, arena_block_bytes(size));
    return offset;
}

void table_give_block(const struct table_params *params, uint64_t offset, size_t size)
{
    arena_give(params->store->arena, offset, size);
    ledger_refund(params->ledger, arena_block_bytes(size));
}

static void hold_model(struct store *store, const uint64_t *model, int change)
{
    if (*model) {
        store_hold(store, store_asset_at(store, *model), change);
    }
}

static void hold_models(const struct chunk *chunk, int change)
{
    const struct table_params *params = &chunk->params;
    for (uint32_t row = 0; params->row_models > 0 && row < params->chunk_rows; row++) {
        for (uint32_t i = 0; i < params->row_models; i++) {
            hold_model(params->store, (uint64_t *)row_at(chunk, row) + i, change);
        }
    }
}

static struct chunk *create_chunk(const struct table_params *params)
{
    struct chunk chunk = {
        .params = *params, .offset = table_take_block(params, chunk_bytes(params)), .holders = 1};
    return memory_copy(&chunk, sizeof chunk);
}

void chunk_release(struct chunk *chunk)
{
    if (--chunk->holders == 0) {
        hold_models(chunk, -1);
        table_give_block(&chunk->params, chunk->offset, chunk_bytes(&chunk->params));
        free(chunk);
    }
}

size_t table_cost(const struct table_params *params, size_t rows)
{
    return rows == 0 ? 0 : (rows / params->chunk_rows + 2) * arena_block_bytes(chunk_bytes(params));
}

size_t table_copy_cost(const struct table *table, size_t rows)
{
    return MIN(rows, table->chunks.count) * chunk_bytes(&table->params);
}

size_t table_bytes(const struct table *table)
{
    return table->chunks.count * arena_block_bytes(chunk_bytes(&table->params));
}

void table_grow(struct table *table, uint32_t count)
{
    while (table->chunks.count * table->params.chunk_rows < count) {
        struct chunk *chunk = create_chunk(&table->params);
        memset(row_at(chunk, 0), 0, chunk_bytes(&table->params));
        ARRAY_PUSH(table->chunks, chunk);
    }
    table->count = count;
}

uint32_t table_append(struct table *table)
{
    table_grow(table, table->count + 1);
    return table->count - 1;
}

uint32_t table_take(struct table *table)
{
    return table->free_rows.count > 0 ? table->free_rows.items[--table->free_rows.count]
                                      : table_append(table);
}

void *table_row(const struct table *table, uint32_t index)
{
    return row_at(table->chunks.items[index / table->params.chunk_rows],
                  index % table->params.chunk_rows);
}

struct chunk *table_renew(struct table *table, size_t chunk)
{
    struct chunk *old = table->chunks.items[chunk];
    if (old->holders == 1) {
        return NULL;
    }
    table->chunks.items[chunk] = create_chunk(&table->params);
    return old;
}

void chunk_copy(const struct chunk *to, const struct chunk *from)
{
    memcpy(row_at(to, 0), row_at(from, 0), chunk_bytes(&to->params));
}

void table_share(struct table *table, const struct table *from, size_t chunk)
{
    struct chunk *shared = from->chunks.items[chunk];
    shared->holders++;
    if (chunk == table->chunks.count) {
        ARRAY_PUSH(table->chunks, shared);
        table->count++;
    } else {
        chunk_release(table->chunks.items[chunk]);
        table->chunks.items[chunk] = shared;
    }
}

void *table_write(struct table *table, uint32_t index)
{
    size_t chunk = index / table->params.chunk_rows;
    struct chunk *old = table_renew(table, chunk);
    if (old) {
        chunk_copy(table->chunks.items[chunk], old);
        hold_models(table->chunks.items[chunk], 1);
        chunk_release(old);
    }
    return table_row(table, index);
}

void table_set_model(struct table *table, uint32_t index, int which, struct asset *asset)
{
    uint64_t *model = (uint64_t *)table_write(table, index) + which;
    hold_model(table->params.store, model, -1);
    *model = asset ? asset->offset : 0;
    hold_model(table->params.store, model, 1);
}

void table_clear(struct table *table)
{
    ARRAY_EACH (table->chunks, chunk) {
        chunk_release(*chunk);
    }
    free(table->chunks.items);
    free(table->free_rows.items);
    *table = (struct table){.params = table->params};
}
