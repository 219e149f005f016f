// Samples a colour texture at eight pixels, as a driver would.
#pragma once
#include "common/model/model.h"
#include "worker/gl/fine/eights.h"

enum { FINE_MOST_LEVELS = 16 };

struct fine_texture {
    const struct model_texture *sampling;
    const struct model_image *image;
    const int32_t *texels;
    int32_t starts[FINE_MOST_LEVELS]; // Of each level, in texels.
    int last_level;
    bool trilinear;
};

void fine_texture_init(struct fine_texture *texture, const struct model *model,
                       const struct model_texture *sampling, bool trilinear);

// Four texels from each of one or two levels, and their shares.
struct fine_lookup {
    ints places[8];
    floats weights[8];
    int count;
};

// Also has the texels fetched into the cache. `footprint` is the squared length of a pixel's step,
// in texels of the finest level.
void fine_texture_find(const struct fine_texture *texture, const floats uv[2], floats footprint,
                       struct fine_lookup *lookup);

// Multiplies `color` by the texture's.
void fine_texture_apply(const struct fine_texture *texture, const struct fine_lookup *lookup,
                        floats color[3]);
