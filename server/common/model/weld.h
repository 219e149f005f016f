// Finds the records of a table that are equal bit for bit, in linear time.
#pragma once
#include <stddef.h>
#include <stdint.h>

struct weld_column {
    const void *items; // NULL leaves the column out.
    size_t size;       // Bytes in one item: a multiple of 4.
};

// The distinct records are numbered in the order in which they first appear.
struct weld {
    size_t count;
    uint32_t *numbers; // For each record.
    uint32_t *firsts;  // For each number: the first record that has it.
};

struct weld weld_records(const struct weld_column *columns, size_t column_count, size_t count);

// The same, and far quicker, for the corners of a mesh. The first column holds their vertices,
// which are below `vertex_count`, and most corners of a vertex are equal.
struct weld weld_corners(const struct weld_column *columns, size_t column_count, size_t count,
                         size_t vertex_count);

void weld_finish(struct weld *weld);

// Copies the items that `picks` names, in that order, to `out`.
void weld_gather(void *out, const void *items, size_t size, const uint32_t *picks, size_t count);
