// Keeps the cache's folder within its capacity, at a cost that does not grow with the folder.
#pragma once
#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define CACHE_SUFFIX ".model"
enum { CACHE_KEY_DIGITS = 64 };

struct cache_room {
    DIR *folder;
    int tally; // Open for reading, or -1 if the folder has none yet.
};

bool cache_room_open(struct cache_room *room, const char *path);
void cache_room_close(struct cache_room *room);

// Removes entries of `user` until `size` more bytes fit. Other importers wait from here until the
// room is closed, so that they see the new entry.
bool cache_room_make(const struct cache_room *room, uid_t user, uint64_t size, uint64_t capacity);
