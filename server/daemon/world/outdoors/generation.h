// Work that fills cells of a scatter, on another thread. The world takes the cells' new chunks at
// once, so a revision can be pinned before they are filled; it is drawn when its generation is
// done.
#pragma once
#include "common/terrain/scatter_lattice.h"
#include "daemon/world/revisions/table.h"

struct scatter;
struct world;

struct chunk_copy {
    const struct chunk *from, *to;
};

// Cells that lie one after another in a chunk.
struct cell_run {
    uint32_t first, count;
    float *heights;
};

struct generation {
    long holders;
    bool done;
    struct generation *before; // Until that is done, this must not run.
    uint64_t number;           // Rises from each to the next.
    double seconds;            // That it took, and once it is done, those before it too.

    struct scatter_lattice lattice;
    struct ground ground;
    ARRAY(uint64_t) tiles;
    ARRAY(struct chunk *) held;
    ARRAY(struct chunk_copy) copies;
    ARRAY(struct cell_run) cells;
};

// Hands it to the world's host.
void generation_start(struct world *world, struct scatter *scatter, struct patch cells);

// For the host: the first on any thread, and then the second on the loop's.
void generation_run(struct generation *generation);
void generation_finish(struct generation *generation);

// These three accept NULL, which is done.
struct generation *generation_hold(struct generation *generation);
void generation_release(struct generation *generation);

static inline bool generation_is_done(const struct generation *generation)
{
    return !generation || generation->done;
}
