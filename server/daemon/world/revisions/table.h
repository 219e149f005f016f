// Rows in chunks of the world arena. A chunk is copied when it is written while a snapshot has it.
#pragma once
#include "daemon/assets/store.h"

struct table_params {
    struct store *store;
    struct ledger *ledger;
    uint32_t row_bytes, chunk_rows;
    uint32_t row_models; // Each row begins with this many offsets of models, any of which may be 0.
};

struct chunk {
    struct table_params params;
    uint64_t offset;
    long holders;
    uint64_t tally; // See daemon/world/revisions/memory_use.c.
};

struct table {
    struct table_params params;
    ARRAY(struct chunk *) chunks;
    uint32_t count;
    ARRAY(uint32_t) free_rows; // For table_take.
};

// The most memory that writing or appending this many rows in a run can take.
size_t table_cost(const struct table_params *params, size_t rows);

// The same for writing this many rows that it has, anywhere.
size_t table_copy_cost(const struct table *table, size_t rows);

size_t table_bytes(const struct table *table);

// Adds rows of zeros until it has `count`.
void table_grow(struct table *table, uint32_t count);

// Adds a row of zeros and returns its index.
uint32_t table_append(struct table *table);

// A row from `free_rows`, as it was left, or else a new one.
uint32_t table_take(struct table *table);

void *table_write(struct table *table, uint32_t index);

// The row as it is, even in a chunk that others hold.
void *table_row(const struct table *table, uint32_t index);

// If others hold a chunk, puts one that is not filled in its place and hands over the table's hold
// on the old one. Otherwise returns NULL. For rows without models, as are the next two.
struct chunk *table_renew(struct table *table, size_t chunk);
void chunk_copy(const struct chunk *to, const struct chunk *from); // Safe on any thread.

// Takes the chunk that another table of one row for each has there. It may be the next to come.
void table_share(struct table *table, const struct table *from, size_t chunk);

// Sets one of the models with which a row begins, and holds it.
void table_set_model(struct table *table, uint32_t index, int which, struct asset *asset);

void table_clear(struct table *table);

void chunk_release(struct chunk *chunk);

// For blocks that the ledger has already allowed. The arena is sized well above its limit.
uint64_t table_take_block(const struct table_params *params, size_t size);
void table_give_block(const struct table_params *params, uint64_t offset, size_t size);
