// An entry is the model followed by a checksum that is keyed like its name. It is written under
// another name and then renamed; there is no fsync, since the checksum exposes a torn write.
#include "import/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "asset/model.h"
#include "import/output.h"

#define SUFFIX ".model"

enum {
    KEY_DIGITS = 64,
    CHECKSUM_BYTES = crypto_onetimeauth_BYTES,
    DRAFT_SECONDS = 3600, // After which an unfinished entry's writer must have died.
};

struct entry {
    char name[KEY_DIGITS + sizeof SUFFIX];
    struct timespec used;
    uint64_t size;
};

void cache_init(struct cache *cache, const char *folder, struct bytes bundle,
                const char *known_hash)
{
    cache->folder = sodium_init() >= 0 ? folder : NULL;
    char digits[KEY_DIGITS + 1], identity[192];
    if (!known_hash) {
        crypto_generichash(cache->key, sizeof cache->key, bundle.data, bundle.size, NULL, 0);
        known_hash = sodium_bin2hex(digits, sizeof digits, cache->key, sizeof cache->key);
    }
    snprintf(identity, sizeof identity, "lenscast %s, model %u, assimp %s, %s", LENSCAST_VERSION,
             MODEL_VERSION, ASSIMP_VERSION, known_hash);
    crypto_generichash(cache->key, sizeof cache->key, (const uint8_t *)identity, strlen(identity),
                       NULL, 0);
}

static bool entry_path(const struct cache *cache, const char *ending, char path[PATH_MAX])
{
    char digits[KEY_DIGITS + 1];
    sodium_bin2hex(digits, sizeof digits, cache->key, sizeof cache->key);
    return cache->folder &&
           snprintf(path, PATH_MAX, "%s/%s" SUFFIX "%s", cache->folder, digits, ending) < PATH_MAX;
}

bool cache_find(const struct cache *cache, struct bytes *model)
{
    char path[PATH_MAX];
    int file = entry_path(cache, "", path) ? open(path, O_RDONLY | O_NONBLOCK) : -1;
    if (file < 0) {
        return false;
    }
    struct stat status;
    const uint8_t *data = MAP_FAILED;
    if (fstat(file, &status) == 0 && status.st_size > CHECKSUM_BYTES) {
        data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0);
    }
    bool found = false;
    if (data != MAP_FAILED) {
        *model = (struct bytes){data, status.st_size - CHECKSUM_BYTES};
        struct error err;
        found = crypto_onetimeauth_verify(data + model->size, data, model->size, cache->key) == 0 &&
                model_check(*model, &err);
        if (found) {
            futimens(file, NULL);
        } else {
            cache_release(*model);
        }
    }
    close(file);
    return found;
}

void cache_release(struct bytes model)
{
    munmap((void *)model.data, model.size + CHECKSUM_BYTES);
}

static int compare_newest_first(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return a->used.tv_sec != b->used.tv_sec ? ORDER_OF(b->used.tv_sec, a->used.tv_sec)
                                            : ORDER_OF(b->used.tv_nsec, a->used.tv_nsec);
}

// Touches only files that are named like ours, in case the folder holds others.
static void shrink(const char *path, uint64_t room)
{
    DIR *folder = opendir(path);
    if (!folder) {
        return;
    }
    ARRAY(struct entry) entries = {0};
    for (const struct dirent *item; (item = readdir(folder));) {
        const char *name = item->d_name;
        struct stat status;
        if (strspn(name, "0123456789abcdef") != KEY_DIGITS ||
            strncmp(name + KEY_DIGITS, SUFFIX, strlen(SUFFIX)) != 0 ||
            fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
            continue;
        }
        struct entry entry = {.used = status.st_mtim, .size = status.st_size};
        if (strlen(name) + 1 == sizeof entry.name) {
            memcpy(entry.name, name, sizeof entry.name);
            ARRAY_PUSH(entries, entry);
        } else if (time(NULL) - status.st_mtime > DRAFT_SECONDS) {
            unlinkat(dirfd(folder), name, 0);
        }
    }
    ARRAY_SORT(entries, compare_newest_first);
    uint64_t total = 0;
    ARRAY_EACH (entries, entry) {
        total += entry->size;
        if (total > room) {
            unlinkat(dirfd(folder), entry->name, 0);
        }
    }
    free(entries.items);
    closedir(folder);
}

static void make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

void cache_store(const struct cache *cache, struct bytes model, uint64_t capacity_bytes)
{
    char path[PATH_MAX], draft[PATH_MAX];
    uint64_t size = model.size + CHECKSUM_BYTES;
    if (size > capacity_bytes || !entry_path(cache, "", path) ||
        !entry_path(cache, ".XXXXXX", draft)) {
        return;
    }
    make_folders(path);
    shrink(cache->folder, capacity_bytes - size);
    int file = mkstemp(draft);
    if (file < 0) {
        return;
    }
    uint8_t checksum[CHECKSUM_BYTES];
    crypto_onetimeauth(checksum, model.data, model.size, cache->key);
    bool written =
        output_write(file, model) && output_write(file, (struct bytes){checksum, sizeof checksum});
    if (close(file) != 0 || !written || rename(draft, path) != 0) {
        unlink(draft);
    }
}
