// A bounded log of a world's changes. A reader's cursor is the number of the next entry that it
// wants.
#pragma once
#include <stdbool.h>

#include "core/base/box.h"
#include "core/base/memory.h"

enum change {
    CHANGED_HEIGHT = 1 << 0,
    CHANGED_PAINT = 1 << 1,
    CHANGED_OBJECTS = 1 << 2,
    CHANGED_RESIDENCY = 1 << 3
};
#define CHANGE_NAMES "height paint objects residency"

enum cause { CAUSE_EDIT, CAUSE_STREAMING, CAUSE_LOAD };
#define CAUSE_NAMES "edit streaming load"

enum { JOURNAL_CAPACITY = 1024 };

struct journal_entry {
    uint64_t revision;
    struct box box;
    unsigned changed;         // enum change.
    int cause;                // enum cause.
    uint32_t terrain, stroke; // 0 unless it changed the ground.
};

// {.capacity = ENTRIES} is an empty one. free(journal.ring.items) ends it.
struct journal {
    size_t capacity;
    ARRAY(struct journal_entry) ring; // Entry `start` is the first.
    uint64_t start, oldest, next;
    uint64_t loaded; // A cursor before this has a load ahead of it.
};

// The entry may be changed until the next call. One that a load caused puts an end to the earlier
// ones.
struct journal_entry *journal_add(struct journal *journal, struct journal_entry entry);

// Keeps the latest entries that fit.
void journal_resize(struct journal *journal, size_t capacity);

// True if the reader must take everything to have changed. Moves the cursor past what is lost.
bool journal_catch_up(const struct journal *journal, uint64_t *cursor);

// The entry at a cursor that has caught up, which it moves on. NULL at the end.
const struct journal_entry *journal_read(const struct journal *journal, uint64_t *cursor);
