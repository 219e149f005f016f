// Which triangles a first, unshaded pass has shown. A software driver shades hidden triangles too,
// so where materials are costly the colour pass draws only these. No pixel changes.
#pragma once
#include "worker/plan/batches.h"

// Zero is off.
struct sieve {
    bool on;
    ARRAY(size_t) firsts; // Each place's first mark in the sequence; SIZE_MAX for none.
    ARRAY(uint8_t) marks;
    ARRAY(uint32_t) band;
};

// Whether the first pass would pay for itself.
bool sieve_pays(const struct batches *batches, const struct camera *camera);

// Reads the bound labels, and turns the sieve on.
void sieve_read(struct sieve *sieve, const struct batches *batches, const struct camera *camera);

// A mark for each of an item's triangles; NULL if all are to be drawn.
static inline const uint8_t *sieve_marks(const struct sieve *sieve, uint32_t place)
{
    return sieve->on && sieve->firsts.items[place] != SIZE_MAX
               ? sieve->marks.items + sieve->firsts.items[place]
               : NULL;
}

void sieve_finish(struct sieve *sieve);
