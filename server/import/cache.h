// Baked models on disk, shared between processes without locks. Whatever goes wrong here costs
// time and nothing else, so there are no errors.
#pragma once
#include <stdbool.h>

#include "base/memory.h"

struct cache {
    const char *folder;
    uint8_t key[32];
};

// Borrows `folder`, which is made when the first model is stored. `known_hash` is the bundle's
// BLAKE2b-256 in hexadecimal, or NULL to have it worked out.
void cache_init(struct cache *cache, const char *folder, struct bytes bundle,
                const char *known_hash);

// Maps the model, if it is there and unharmed, until cache_release.
bool cache_find(const struct cache *cache, struct bytes *model);
void cache_release(struct bytes model);

// Makes room by removing the entries that have gone unused for longest.
void cache_store(const struct cache *cache, struct bytes model, uint64_t capacity_bytes);
