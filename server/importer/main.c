// lenscast-import: a bundle on stdin, the baked model on stdout; or with --references, the side
// files that the bundle's files name.
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/model/bundle.h"
#include "core/base/text.h"
#include "importer/bake/import.h"
#include "importer/bake/scan.h"
#include "importer/process/cache.h"
#include "importer/process/confine.h"
#include "importer/process/output.h"
#include "importer/sandbox.h"

#define USAGE                                                                           \
    "usage: lenscast-import [--cache DIR] [--cache-mb N] [--hash HEX] [--memory-mb N] " \
    "[--seconds N] < BUNDLE > MODEL, or lenscast-import --references < BUNDLE > JSON"

struct options {
    const char *cache, *hash;
    unsigned cache_mb, memory_mb, seconds;
    bool references, help;
};

static bool parse_count(const char *flag, const char *text, unsigned *count, struct error *err)
{
    char *end;
    long long value = strtoll(text, &end, 10);
    if (*end || value < 1 || value > INT32_MAX) {
        return error_fail(err, ERROR_INVALID_ARGUMENT, "--%s takes a whole number from 1, not '%s'",
                          flag, text);
    }
    *count = value;
    return true;
}

static bool parse_options(int argc, char **argv, struct options *options, struct error *err)
{
    enum { CACHE_MB, MEMORY_MB, SECONDS, CACHE, HASH, REFERENCES, HELP };
    static const struct option flags[] = {
        {"cache-mb", required_argument, NULL, CACHE_MB},
        {"memory-mb", required_argument, NULL, MEMORY_MB},
        {"seconds", required_argument, NULL, SECONDS},
        {"cache", required_argument, NULL, CACHE},
        {"hash", required_argument, NULL, HASH},
        {"references", no_argument, NULL, REFERENCES},
        {"help", no_argument, NULL, HELP},
        {0},
    };
    unsigned *counts[] = {&options->cache_mb, &options->memory_mb, &options->seconds};
    opterr = 0;
    for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
        if (flag == CACHE) {
            options->cache = *optarg ? optarg : NULL;
        } else if (flag == HASH) {
            options->hash = optarg;
        } else if (flag == REFERENCES) {
            options->references = true;
        } else if (flag == HELP) {
            options->help = true;
        } else if (flag < CACHE_MB || flag > SECONDS) {
            return error_fail(err, ERROR_INVALID_ARGUMENT, USAGE);
        } else if (!parse_count(flags[flag].name, optarg, counts[flag], err)) {
            return false;
        }
    }
    return optind == argc || error_fail(err, ERROR_INVALID_ARGUMENT, USAGE);
}

static bool map_input(struct bytes *bundle, struct error *err)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
        return error_fail(err, ERROR_INVALID_ARGUMENT, "stdin must be a file that holds a bundle");
    }
    void *data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, STDIN_FILENO, 0);
    if (data == MAP_FAILED) {
        confine_need_room(status.st_size);
        return error_fail(err, ERROR_INTERNAL, "cannot read the bundle: %s", strerror(errno));
    }
    *bundle = (struct bytes){data, status.st_size};
    return true;
}

static bool deliver(struct bytes model, struct error *err)
{
    if (output_write(STDOUT_FILENO, model)) {
        return true;
    }
    if (errno == EFBIG) {
        return error_fail(
            err, ERROR_LIMIT_EXCEEDED,
            IMPORTER_TOO_LARGE
            "the baked model takes %.1f MB, which is beyond the limit on file size (ulimit -f)",
            (double)model.size / (1 << 20));
    }
    return error_fail(err, ERROR_INTERNAL, "cannot write the baked model: %s", strerror(errno));
}

static bool bake(struct bytes bundle, const struct cache *cache, unsigned cache_mb,
                 struct error *err)
{
    struct model *model = import_bundle(bundle, err);
    if (!model) {
        return false;
    }
    struct bytes baked = {(const uint8_t *)model, model->size};
    bool ok = deliver(baked, err);
    if (ok) {
        alarm(0); // The import is done, and a slow disk must not undo it.
        cache_store(cache, baked, (uint64_t)cache_mb << 20);
    }
    free(model);
    return ok;
}

// A client with no server to ask writes its bundle into a pipe.
static bool read_input(struct scan_buffer *bundle, struct error *err)
{
    for (ssize_t count = 1; count != 0; bundle->count += MAX(count, 0)) {
        ARRAY_RESERVE(*bundle, bundle->count + (1 << 20));
        count = read(STDIN_FILENO, bundle->items + bundle->count, bundle->capacity - bundle->count);
        if (count < 0 && errno != EINTR) {
            return error_fail(err, ERROR_INTERNAL, "cannot read the bundle: %s", strerror(errno));
        }
    }
    return true;
}

static bool list_references(struct error *err)
{
    struct scan_buffer piped = {0};
    struct bytes bundle, json = {0};
    bool is_file = lseek(STDIN_FILENO, 0, SEEK_CUR) >= 0;
    if (is_file ? map_input(&bundle, err) : read_input(&piped, err)) {
        sandbox_enter(-1);
        json = import_references(is_file ? bundle : scan_contents(&piped), err);
    }
    bool ok = json.data && deliver(json, err);
    free((void *)json.data);
    free(piped.items);
    return ok;
}

static bool run(const struct options *options, struct error *err)
{
    confine_process(options->memory_mb, options->seconds);
    if (options->references) {
        return list_references(err);
    }
    struct bytes bundle, baked;
    if (!map_input(&bundle, err)) {
        return false;
    }
    struct cache cache = {0};
    if (options->cache) {
        cache_init(&cache, options->cache, bundle, options->hash);
        if (cache_find(&cache, &baked)) {
            bool ok = deliver(baked, err);
            cache_release(baked);
            return ok;
        }
    }
    sandbox_enter(cache_open(&cache));
    bool ok = bake(bundle, &cache, options->cache_mb, err);
    cache_close(&cache);
    return ok;
}

int main(int argc, char **argv)
{
    struct options options = {.cache_mb = 2048, .memory_mb = 4096, .seconds = 120};
    struct error err;
    bool ok = parse_options(argc, argv, &options, &err);
    if (ok && options.help) {
        puts(USAGE);
    } else if (!ok || !run(&options, &err)) {
        text_make_printable(err.message);
        fprintf(stderr, "%s\n", err.message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
