// An entry is the model followed by a checksum that is keyed like its name. It is written under
// another name and then renamed; there is no fsync, since the checksum exposes a torn write.
#include "importer/process/cache.h"

#include <fcntl.h>
#include <limits.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/model/model.h"
#include "importer/process/output.h"

enum { CHECKSUM_BYTES = crypto_onetimeauth_BYTES };

void cache_init(struct cache *cache, const char *folder, struct bytes bundle,
                const char *known_hash)
{
    *cache = (struct cache){.folder = sodium_init() >= 0 ? folder : NULL};
    char digits[CACHE_KEY_DIGITS + 1], identity[192];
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
    char digits[CACHE_KEY_DIGITS + 1];
    sodium_bin2hex(digits, sizeof digits, cache->key, sizeof cache->key);
    return cache->folder && snprintf(path, PATH_MAX, "%s/%s" CACHE_SUFFIX "%s", cache->folder,
                                     digits, ending) < PATH_MAX;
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
    // Whoever may write to the folder can work out a checksum.
    if (fstat(file, &status) == 0 && status.st_uid == geteuid() &&
        status.st_size > CHECKSUM_BYTES) {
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

static void make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

int cache_open(struct cache *cache)
{
    char path[PATH_MAX];
    if (!entry_path(cache, "", path)) {
        return -1;
    }
    make_folders(path);
    return cache_room_open(&cache->room, cache->folder) ? dirfd(cache->room.folder) : -1;
}

void cache_store(const struct cache *cache, struct bytes model, uint64_t capacity_bytes)
{
    char path[PATH_MAX], draft[PATH_MAX], ending[16];
    if (!cache->room.folder) {
        return;
    }
    snprintf(ending, sizeof ending, ".%08x", randombytes_random());
    uint64_t size = model.size + CHECKSUM_BYTES;
    if (size > capacity_bytes || !entry_path(cache, "", path) ||
        !entry_path(cache, ending, draft)) {
        return;
    }
    int file = open(draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (file < 0) {
        return;
    }
    uint8_t checksum[CHECKSUM_BYTES];
    crypto_onetimeauth(checksum, model.data, model.size, cache->key);
    struct stat status;
    bool written = fstat(file, &status) == 0 && output_write(file, model) &&
                   output_write(file, (struct bytes){checksum, sizeof checksum});
    if (close(file) != 0 || !written ||
        !cache_room_make(&cache->room, status.st_uid, size, capacity_bytes) ||
        rename(draft, path) != 0) {
        unlink(draft);
    }
}

void cache_close(struct cache *cache)
{
    cache_room_close(&cache->room);
}
