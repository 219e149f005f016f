// Baked models on disk, shared between processes. Whatever goes wrong here costs time and nothing
// else, so there are no errors.
#pragma once
#include <stdbool.h>

#include "core/base/memory.h"
#include "importer/process/cache_room.h"

struct cache {
    const char *folder;
    uint8_t key[32];
    struct cache_room room;
};

// Borrows `folder`. `known_hash` is the bundle's BLAKE2b-256 in hexadecimal, or NULL to have it
// worked out.
void cache_init(struct cache *cache, const char *folder, struct bytes bundle,
                const char *known_hash);

// Maps the model, if it is there and unharmed, until cache_release.
bool cache_find(const struct cache *cache, struct bytes *model);
void cache_release(struct bytes model);

// Makes the folder, and opens all that storing will have to read. Returns the folder's descriptor,
// or -1. Closing accepts a zeroed cache.
int cache_open(struct cache *cache);
void cache_close(struct cache *cache);

// Makes room by removing entries that have long gone unused. Close the cache straight afterwards.
void cache_store(const struct cache *cache, struct bytes model, uint64_t capacity_bytes);
