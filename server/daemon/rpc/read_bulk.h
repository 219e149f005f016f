// The bulk edits of a step; see docs/protocol/robots.md. Safe on any thread, but for
// read_bulk_resolve.
#pragma once
#include "daemon/rpc/request.h"
#include "daemon/world/bulk.h"

// What the edits of one request have held so far. Many may name the same attachment.
struct bulk_totals {
    size_t rows, vertices;
};

// Reads the key "names" of `json`. The caller frees `items` and `text`, even after a failure.
bool read_names(struct request *request, const cJSON *json, struct names *names);

// Destroy `*bulk` even after a failure.
bool read_bulk(struct request *request, const cJSON *json, struct bulk_totals *totals,
               struct bulk **bulk);

// Finds the uploads that it names.
bool read_bulk_resolve(struct request *request, struct bulk *bulk);

// Accepts NULL.
void read_bulk_destroy(struct bulk *bulk);
