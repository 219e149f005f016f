// Buffer views under EXT_meshopt_compression and KHR_meshopt_compression.
#pragma once
#include "core/base/error.h"
#include "core/base/memory.h"

struct meshopt_view {
    struct bytes stream;
    size_t count, stride;
    const char *mode, *filter; // As the extension names them. The filter may be empty.
};

// Returns `count` items of `stride` bytes for the caller to free(), or NULL.
uint8_t *meshopt_decode_view(const struct meshopt_view *view, struct error *err);
