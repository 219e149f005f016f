// Large buffers that many meshes share, so that one draw can follow another with nothing bound
// between them.
#pragma once
#include "core/base/gaps.h"

struct slab;
typedef ARRAY(struct slab *) slab_list; // Zero is empty.

struct slab_part {
    struct slab *slab;
    unsigned buffer;
    size_t offset, bytes; // Multiples of a vertex's size.
};

// One that is large, or that is not `lasting`, gets a buffer to itself.
struct slab_part slabs_take(slab_list *slabs, size_t bytes, bool lasting);

// All at once: a write below an earlier one makes a driver stage a copy, in case it is in use.
void slabs_write(const struct slab_part *part, const void *data, size_t bytes);

// A slab goes with its last part.
void slabs_give(const struct slab_part *part);
