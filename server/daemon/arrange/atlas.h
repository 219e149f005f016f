// One image that holds the base colour of all of a model's materials, as a PLY file needs.
#pragma once
#include "daemon/arrange/soup.h"

enum { ATLAS_MAX_SIDE = 8192 };

struct tile;

struct atlas {
    uint32_t width, height; // 0 if no material has a colour texture.
    uint8_t *pixels;        // sRGB with alpha, top row first.
    bool reduced;           // Textures were shrunk to fit.
    bool has_alpha;         // A material is not opaque.

    const struct soup *soup;
    struct tile *tiles; // For each material.
};

// Call atlas_finish whatever the outcome.
bool atlas_init(struct atlas *atlas, const struct soup *soup, struct error *err);
void atlas_finish(struct atlas *atlas);

// Where a mesh's vertex lies in the atlas. (0, 0) is the top left corner.
void atlas_locate(const struct atlas *atlas, const struct model_mesh *mesh, size_t vertex,
                  double uv[2]);
