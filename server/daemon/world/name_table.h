// The log from which clients learn which name has which id; see docs/protocol.md.
#pragma once
#include "core/base/memory.h"

struct name_table {
    uint64_t epoch; // Unique in this process.
    ARRAY(char) text;
    size_t lines;
    long holders;
};

// A length of a name table, such as what a client has of it.
struct name_table_mark {
    uint64_t epoch, size;
};

// Starts with one holder.
struct name_table *name_table_create(void);
void name_table_release(struct name_table *name_table); // Accepts NULL.

// The name's id by the first `size` bytes of the log; 0 if it has none.
uint32_t name_table_find(const struct name_table *name_table, size_t size, const char *name);

// Id 0 records a removal.
void name_table_add(struct name_table *name_table, const char *name, uint32_t id);
