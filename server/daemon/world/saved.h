// What a saved world says beyond its scene; docs/protocol/saving.md explains each field.
#pragma once
#include "daemon/world/world.h"

// Tiles that a runtime scatter still stands on, though its terrain has newer ones.
struct old_tiles {
    size_t count;
    struct bytes places, heights, layers; // They need not be aligned.
};

struct saved_object {
    uint32_t id;
    uint32_t annotation;
    ARRAY(uint32_t) part_annotations;
    bool has_stand_in, has_groom_stretch;
    struct body stand_in;
    float groom_stretch;
    double heights_seen[2];

    const void *keys;   // Its JSON, which names attachments.
    struct bytes cells; // Empty if the scatter is to be generated.
    struct old_tiles old_tiles;
};

// Checks the saved state against objects that have passed object_fit and scatter_fit.
bool saved_check(const struct scene *scene, struct error *err);
