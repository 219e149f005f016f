// A model's files as one block of bytes: what the server hashes and the importer reads.
// Each file is a uint64 name size, a uint64 data size, the name with its NUL, then the data.
// The first file is the model itself.
#pragma once
#include <stdbool.h>

#include "core/base/memory.h"

// Files of these names are options of the import, so they count in the hash.
#define BUNDLE_VARIANT "<variant>" // It holds the name; the others are empty.
#define BUNDLE_NO_TEXTURES "<no textures>"
#define BUNDLE_MESHES_Y_UP "<meshes y up>"
#define BUNDLE_MESHES_Z_UP "<meshes z up>"

// How the importer's last line begins when it has reached a limit.
#define IMPORTER_OUT_OF_MEMORY "out of memory: "
#define IMPORTER_OVERDUE "the import took longer"
#define IMPORTER_TOO_LARGE "too large a file: "

struct bundle_file {
    const char *name;
    struct bytes data;
};

// The files before they are made one block.
struct bundle {
    const struct bundle_file *files;
    size_t count;
};

size_t bundle_size(struct bundle bundle);

// Gives the block to `put` piece by piece, so that no large file is copied. Stops if that fails.
bool bundle_write(struct bundle bundle, bool (*put)(void *context, struct bytes piece),
                  void *context);

// Takes the next file off the front of `rest`. False at the end, or where the block is damaged.
bool bundle_next(struct bytes *rest, struct bundle_file *file);
