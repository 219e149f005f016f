// What the assimp_*.c files share.
#pragma once
#include <assimp/scene.h>

#include "importer/formats/assimp/assimp.h"
#include "importer/formats/assimp/library.h"

_Static_assert(sizeof(ai_real) == sizeof(float), "assimp's vectors and colours are read as floats");

struct assimp {
    struct import *import;
    const struct assimp_source *source;
    const struct aiScene *scene;
    uint32_t *meshes; // For each of the scene's: its index in the model, or MODEL_NONE.
};

// Returns a scene, for aiReleaseImport, or NULL.
const struct aiScene *assimp_load(const struct assimp_source *source, struct error *err);

// Fills a paint that has been initialised.
void assimp_read_paint(const struct assimp *assimp, const struct aiMaterial *material,
                       struct paint *paint);

// Fills `assimp->meshes`. Meshes of points or lines get MODEL_NONE.
bool assimp_add_meshes(struct assimp *assimp);

static inline struct affine assimp_affine(const struct aiMatrix4x4 *m)
{
    return (struct affine){
        {{m->a1, m->a2, m->a3, m->a4}, {m->b1, m->b2, m->b3, m->b4}, {m->c1, m->c2, m->c3, m->c4}}};
}
