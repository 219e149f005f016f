// The log from which clients learn which name has which id; see proto/README.md.
#pragma once
#include "core/base/memory.h"

struct roster {
    uint64_t epoch; // Unique in this process.
    ARRAY(char) text;
    size_t lines;
    long holders;
};

// A length of a roster, such as what a client has of it.
struct roster_mark {
    uint64_t epoch, size;
};

// Starts with one holder.
struct roster *roster_create(void);
void roster_release(struct roster *roster); // Accepts NULL.

// The name's id by the first `size` bytes of the log; 0 if it has none.
uint32_t roster_find(const struct roster *roster, size_t size, const char *name);

// Id 0 records a removal.
void roster_add(struct roster *roster, const char *name, uint32_t id);
