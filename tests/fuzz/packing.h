// A bundle as the block that the importer reads.
#pragma once
#include <string.h>

#include "common/model/bundle.h"

static inline bool packing_put(void *context, struct bytes piece)
{
    uint8_t **end = context;
    *end = piece.size > 0 ? mempcpy(*end, piece.data, piece.size) : *end;
    return true;
}

// The caller frees it.
static inline struct bytes packed(struct bundle bundle)
{
    uint8_t *block = memory_resize(NULL, bundle_size(bundle), 1), *end = block;
    bundle_write(bundle, packing_put, (void *)&end);
    return (struct bytes){block, bundle_size(bundle)};
}
