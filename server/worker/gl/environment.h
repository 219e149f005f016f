// The environments and skies that were used lately, prepared for shading.
#pragma once
#include "common/scene/snapshot.h"
#include "worker/frame/environment_map.h"
#include "worker/frame/models.h"

enum { SURROUND_UNIT = 7, MOST_SURROUNDS = 16 };

struct prepared_surround {
    uint64_t image; // Or 0 for the sky.
    struct sky sky;
    float matt[9][3];
    unsigned texture; // 0 in an empty entry.
};

// Zero is empty.
struct surrounds {
    struct prepared_surround recent[MOST_SURROUNDS]; // The latest first.
    uint64_t prepared;
};

// Binds the cube map of the lighting's surround, which must have one.
const struct prepared_surround *surrounds_bind(struct surrounds *surrounds, struct models *models,
                                               const struct lighting *lighting);

void surrounds_forget(struct surrounds *surrounds, uint64_t image);
void surrounds_finish(struct surrounds *surrounds);

// The first of them, or NULL.
const struct light *lighting_sun(const struct lighting *lighting);
