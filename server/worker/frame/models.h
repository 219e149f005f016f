// This worker's copies of the models that it has drawn lately, found by their offset in the arena.
#pragma once
#include <uthash.h>

#include "worker/frame/mesh.h"

// A part as it is at rest.
struct rest_part {
    struct affine transform;
    float *positions; // NULL unless it deforms, as is the tree empty.
    struct mesh_tree tree;
};

struct loaded_model {
    uint64_t offset;
    const struct model *model;
    struct mesh *meshes;
    unsigned *textures;     // For each image; 0 until it is uploaded.
    struct rest_part *rest; // For each part; NULL until a keypoint follows one.
    size_t mesh_count, texture_count, part_count;
    bool deforms; // Some part is skinned or morphed.
    bool used;    // Since the last sweep.
    UT_hash_handle hh;
};

// Zero it, and set the first two fields.
struct models {
    const uint8_t *arena;
    int longest_texture;

    bool trilinear; // For the picture in hand: blend between mipmap levels.
    struct loaded_model *loaded;
    unsigned samplers[3][3][2][2]; // By wrap in u, wrap in v, `nearest` and `trilinear`.
};

struct loaded_model *models_get(struct models *models, uint64_t offset);

// True if the image had to be uploaded.
bool models_bind_texture(struct models *models, struct loaded_model *loaded,
                         const struct model_texture *texture, int unit);

void models_forget(struct models *models, uint64_t offset);

// Forgets those that have not been used since the last call.
void models_sweep(struct models *models);

void models_finish(struct models *models);
