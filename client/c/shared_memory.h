// Passes through the memory that a server on this machine shares with a session.
#pragma once
#include "draft.h"

struct shared_memory {
    bool asked;
    uint8_t *base; // NULL if there is none; the functions below then do nothing.
    size_t size;
    uint64_t read; // The last loan that has been read.
};

// `offer` is the result of memory.share, or NULL.
void shared_memory_map(struct shared_memory *memory, const cJSON *offer);
void shared_memory_unmap(struct shared_memory *memory);

// Whether the next results may use it.
void shared_memory_accept(const struct shared_memory *memory, bool accepted);

// Its `data` is NULL if the pass does not lie within the memory.
struct lenscast_bytes shared_memory_pass(const struct shared_memory *memory, const cJSON *pass);

// Gives back that loan and all before it. Accepts 0.
void shared_memory_release(struct shared_memory *memory, uint64_t loan);
