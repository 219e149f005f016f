// The models that this worker has drawn lately, found by their offset in the arena.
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
    struct backend_data **textures; // For each image; NULL until it is uploaded.
    struct rest_part *rest;         // For each part; NULL until a keypoint follows one.
    size_t mesh_count, texture_count, part_count;
    bool deforms; // Some part is skinned or morphed.
    bool used;    // Since the last sweep.
    UT_hash_handle hh;
};

struct models {
    const uint8_t *arena;
    struct loaded_model *loaded;
};

struct loaded_model *models_get(struct models *models, uint64_t offset);

void models_forget(struct models *models, uint64_t offset);

// Forgets those that have not been used since the last call.
void models_sweep(struct models *models);

void models_finish(struct models *models);
