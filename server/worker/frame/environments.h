// The environments and skies that were used lately, prepared for shading.
#pragma once
#include "common/scene/snapshot.h"
#include "worker/environment/environment_map.h"
#include "worker/frame/models.h"

enum { ENVIRONMENT_UNIT = 7, MOST_ENVIRONMENTS = 16 };

struct prepared_environment {
    uint64_t image; // Or 0 for the sky.
    struct sky sky;
    float irradiance[9][3];
    unsigned texture; // 0 in an empty entry.
};

// Zero is empty.
struct environments {
    struct prepared_environment recent[MOST_ENVIRONMENTS]; // The latest first.
    uint64_t prepared;
};

// Binds the cube map of the lighting's environment, which must have one.
const struct prepared_environment *environments_bind(struct environments *environments,
                                                     struct models *models,
                                                     const struct lighting *lighting);

void environments_forget(struct environments *environments, uint64_t image);
void environments_finish(struct environments *environments);

// The first of them, or NULL.
const struct light *lighting_sun(const struct lighting *lighting);
