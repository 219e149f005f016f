// Each new entry pays for a look at one slice of the folder, and the oldest entries of that slice
// go if room is short. A folder of more than one slice has a tally, which says where the next
// begins. Every lap counts the bytes afresh, so files that others add or delete are noticed.
#include "importer/process/cache_room.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "core/base/file.h"

#define TALLY_NAME "lenscast.tally"

enum {
    BLOCK_BYTES = 4096,   // What the smallest file takes on disk.
    SLICE_NAMES = 128,    // And one more for each block of the new entry.
    EVICTED_PART = 8,     // One in this many of a slice may go, so only old entries do.
    DRAFT_SECONDS = 3600, // After which an unfinished entry's writer must have died.
    LOCK_WAIT_MS = 2000,
};

struct tally {
    int64_t place;    // From telldir; 0 between two laps.
    uint64_t counted; // Bytes, in this lap so far.
    uint64_t total;
};

struct entry {
    char name[CACHE_KEY_DIGITS + sizeof CACHE_SUFFIX];
    struct timespec used;
    uint64_t size;
};

typedef ARRAY(struct entry) entry_list;

bool cache_room_open(struct cache_room *room, const char *path)
{
    room->folder = opendir(path);
    room->tally = room->folder
                      ? openat(dirfd(room->folder), TALLY_NAME, O_RDONLY | O_NONBLOCK | O_NOFOLLOW)
                      : -1;
    return room->folder != NULL;
}

void cache_room_close(struct cache_room *room)
{
    if (room->folder) {
        closedir(room->folder);
        close(room->tally);
    }
    room->folder = NULL;
}

// Where the file system has no locks, a lost update of the tally lasts until the next lap.
static bool lock(int folder)
{
    for (int waited = 0; waited < LOCK_WAIT_MS; waited++) {
        if (flock(folder, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
            return true;
        }
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return false;
}

// Touches only files that are ours and named like ours, in case the folder holds others.
static void look_at(int folder, const char *name, uid_t user, entry_list *slice)
{
    struct stat status;
    if (strspn(name, "0123456789abcdef") != CACHE_KEY_DIGITS ||
        strncmp(name + CACHE_KEY_DIGITS, CACHE_SUFFIX, strlen(CACHE_SUFFIX)) != 0 ||
        fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode) ||
        status.st_uid != user) {
        return;
    }
    struct entry entry = {.used = status.st_mtim, .size = round_up(status.st_size, BLOCK_BYTES)};
    if (strlen(name) + 1 == sizeof entry.name) {
        memcpy(entry.name, name, sizeof entry.name);
        ARRAY_PUSH(*slice, entry);
    } else if (time(NULL) - status.st_mtime > DRAFT_SECONDS) {
        unlinkat(folder, name, 0);
    }
}

// True if that ended a lap.
static bool read_slice(DIR *folder, size_t names, uid_t user, struct tally *tally,
                       entry_list *slice)
{
    slice->count = 0;
    seekdir(folder, tally->place);
    for (const struct dirent *item; names > 0 && (item = readdir(folder)); names--) {
        look_at(dirfd(folder), item->d_name, user, slice);
    }
    ARRAY_EACH (*slice, entry) {
        tally->counted += entry->size;
    }
    *tally = names > 0 ? (struct tally){.total = tally->counted}
                       : (struct tally){.place = telldir(folder),
                                        .counted = tally->counted,
                                        .total = MAX(tally->total, tally->counted)};
    return names > 0;
}

static int compare_oldest_first(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return a->used.tv_sec != b->used.tv_sec ? ORDER_OF(a->used.tv_sec, b->used.tv_sec)
                                            : ORDER_OF(a->used.tv_nsec, b->used.tv_nsec);
}

static bool evict(int folder, entry_list *slice, size_t most, uint64_t goal, struct tally *tally)
{
    ARRAY_SORT(*slice, compare_oldest_first);
    for (size_t i = 0; i < most && tally->total > goal; i++) {
        const struct entry *entry = &slice->items[i];
        if (unlinkat(folder, entry->name, 0) != 0 && errno != ENOENT) {
            return false;
        }
        tally->total -= MIN(tally->total, entry->size);
        tally->counted -= MIN(tally->counted, entry->size);
    }
    return true;
}

static void write_tally(int folder, const struct tally *tally)
{
    int file = openat(folder, TALLY_NAME, O_WRONLY | O_CREAT | O_NONBLOCK | O_NOFOLLOW, 0600);
    if (file >= 0) {
        file_write_at(file, 0, (struct bytes){(const uint8_t *)tally, sizeof *tally});
        close(file);
    }
}

bool cache_room_make(const struct cache_room *room, uid_t user, uint64_t size, uint64_t capacity)
{
    int folder = dirfd(room->folder);
    size = round_up(size, BLOCK_BYTES);
    if (size > capacity || !lock(folder)) {
        return false;
    }
    struct tally tally;
    if (pread(room->tally, &tally, sizeof tally, 0) != sizeof tally) {
        tally = (struct tally){0};
    }
    entry_list slice = {0};
    bool ok, needs_tally = room->tally >= 0;
    int laps = 0;
    do {
        bool first = tally.place == 0;
        bool last =
            read_slice(room->folder, SLICE_NAMES + size / BLOCK_BYTES, user, &tally, &slice);
        size_t most = first && last ? slice.count : (slice.count + EVICTED_PART - 1) / EVICTED_PART;
        // A lap's last slice may be too short to hold any old entry.
        bool spared = last && !first && laps++ == 0;
        ok = spared || evict(folder, &slice, most, capacity - size, &tally);
        needs_tally |= !last || slice.count > SLICE_NAMES;
    } while (ok && tally.total > capacity - size);
    free(slice.items);
    tally.total += size;
    tally.counted += tally.place != 0 ? size : 0;
    if (ok && needs_tally) {
        write_tally(folder, &tally);
    }
    return ok;
}
