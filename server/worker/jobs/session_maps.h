// A worker's mappings of the memory that sessions share with their clients.
#pragma once
#include "common/scene/job.h"
#include "core/base/memory.h"

struct session_map {
    struct job_memory memory;
    uint8_t *base;
    bool used; // Since the last sweep.
};

typedef ARRAY(struct session_map) session_maps;

// Where a job's `outputs` count from: `frames`, unless it names a session's memory. NULL on
// failure.
uint8_t *session_maps_find(session_maps *maps, const struct job_memory *memory, uint8_t *frames,
                           struct error *err);

// Unmaps those that no job has used since the last call.
void session_maps_sweep(session_maps *maps);

void session_maps_finish(session_maps *maps);
