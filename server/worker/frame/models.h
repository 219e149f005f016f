// The models that this worker has drawn lately, found by their offset in the arena.
#pragma once
#include <uthash.h>

#include "worker/frame/mesh.h"

// A part as it is at rest.
struct rest_part {
    struct affine transform;
    float *positions;    // NULL unless it deforms, as is the tree empty.
    size_t vertex_count; // Of those.
    struct mesh_tree tree;
};

// The first is a back end's own copy of an image. For the rest, see classic_texture.h.
enum texture_kind { TEXTURE_BAKED, TEXTURE_FLAT, TEXTURE_DECODED, TEXTURE_CUBE, TEXTURE_KINDS };

struct loaded_model {
    uint64_t offset;
    const struct model *model;
    struct mesh *meshes;
    struct backend_data **textures; // By kind, then by image; NULL until it is made.
    struct rest_part *rest;         // For each part; NULL until a keypoint follows one.
    size_t mesh_count, texture_count, part_count;
    bool deforms;  // Some part is skinned or morphed.
    bool used;     // Since the last sweep.
    uint64_t turn; // When it was last asked for.
    size_t bytes;  // As last counted.
    UT_hash_handle hh;
};

struct models {
    const uint8_t *arena;
    struct loaded_model *loaded;
    uint64_t turns;
    size_t mesh_count, bytes; // Of all that are loaded.
};

struct loaded_model *models_get(struct models *models, uint64_t offset);

void models_forget(struct models *models, uint64_t offset);

// Forgets those that have not been used since the last call.
void models_sweep(struct models *models);

// Counts `bytes` anew, in a time that grows with `mesh_count`.
void models_count(struct models *models);

// Forgets those that have been unused for longest, until `bytes` is at most `most`.
void models_shed(struct models *models, size_t most);

void models_finish(struct models *models);
