// Runs lenscast-import on a bundle and waits for it. It blocks, so keep it off the loop thread.
#pragma once
#include <stdatomic.h>

#include "common/model/bundle.h"
#include "core/base/error.h"
#include "core/base/memory.h"

struct importer {
    const char *program;
    const char *cache_dir; // Or NULL.
    int memory_mb;
    double seconds;
};

// `hash` is the bundle's, in hexadecimal. On success `model` has passed model_check. Setting
// `abandoned` ends the child early.
bool importer_run(const struct importer *importer, struct bundle bundle, const char *hash,
                  const atomic_bool *abandoned, struct bytes *model, struct error *err);

// The side files that the bundle's files name. `json` is as the importer wrote it, unchecked.
bool importer_list(const struct importer *importer, struct bundle bundle,
                   const atomic_bool *abandoned, struct bytes *json, struct error *err);

// Of either. Start it empty, and release it even after a failure.
void importer_release(struct bytes output);
