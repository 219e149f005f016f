// Runs lenscast-import on a bundle and waits for it. It blocks, so keep it off the loop thread.
#pragma once
#include <stdatomic.h>

#include "base/error.h"
#include "base/memory.h"

// How the importer's last line begins when it has reached a limit.
#define IMPORTER_OUT_OF_MEMORY "out of memory: "
#define IMPORTER_OVERDUE "the import took longer"
#define IMPORTER_TOO_LARGE "too large a file: "

struct importer {
    const char *program;
    const char *cache_dir; // Or NULL.
    int memory_mb;
    double seconds;
};

// `hash` is the bundle's, in hexadecimal. On success `model` has passed model_check. Setting
// `abandoned` ends the child early.
bool importer_run(const struct importer *importer, struct bytes bundle, const char *hash,
                  const atomic_bool *abandoned, struct bytes *model, struct error *err);

void importer_release(struct bytes model);
