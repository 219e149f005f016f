// A world's terrains. A call that fails leaves the world as it was.
#pragma once
#include "common/terrain/brush.h"
#include "common/terrain/height_source.h"
#include "daemon/world/world.h"

struct terrain_layer {
    char name[LIMIT_NAME_BYTES + 1], label[LIMIT_NAME_BYTES + 1]; // The second may be empty.
    struct material_override override; // Its colour and roughness, where they are given.
    struct asset_ref texture;
    double texture_size;
    uint32_t slot;
};

// In a spec, the first group is set, and the second is on the way to tiles.
struct terrain {
    struct grid grid;
    double size[2];
    int layer_count;
    struct terrain_layer layers[LIMIT_TERRAIN_LAYERS];

    struct height_source height_source;
    struct tile *built;

    struct table tiles;
    uint64_t *offsets; // Beside the tiles.
    struct box bounds; // It only grows.
    uint64_t edit_revision;
    uint32_t stroke;    // The latest's number.
    double stroke_ends; // On the listener's clock.
};

// The memory that its tiles take.
size_t terrain_cost(const struct terrain *terrain);

// It lasts until the next edit.
struct ground terrain_ground(const struct terrain *terrain);

// An object that has a terrain.
struct object *terrain_find(const struct world *world, const char *name, struct error *err);

// The layer's place, from 0, or -1.
int terrain_find_layer(const struct terrain *terrain, const char *name, struct error *err);

bool terrain_brush(struct world *world, struct object *object, const struct brush *brush,
                   struct error *err);
void terrain_set_stroke(struct world *world, struct object *object, bool open);
