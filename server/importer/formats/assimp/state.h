// What the assimp_*.c files share.
#pragma once
#include <assimp/scene.h>
#include <string.h>

#include "importer/bake/scan.h"
#include "importer/formats/assimp/assimp.h"
#include "importer/formats/assimp/library.h"

_Static_assert(sizeof(ai_real) == sizeof(float), "assimp's vectors and colours are read as floats");

// Follows the name of a COLLADA node, and is followed by a number that makes it unique.
#define ASSIMP_NUMBER_MARK "_$Number$_"

// One of COLLADA's <animation_clip>s.
struct assimp_clip {
    char *name;
    double start, end; // Seconds. The end is NaN if it is not given.
};

struct assimp_source {
    const char *extension; // In lower case, without the dot.
    struct bytes data;
    ARRAY(struct assimp_clip) clips; // The animation of each is named by its index.
};

struct assimp_node {
    const struct aiNode *given;
    char *name; // As in the file.
    uint32_t parent, depth;
    uint32_t last_clip; // 1 + the last that moved it.
};

struct assimp {
    struct import *import;
    const struct assimp_source *source;
    const struct aiScene *scene;
    uint32_t *meshes; // For each of the scene's: its index in the model, or MODEL_NONE.
    ARRAY(struct assimp_node) nodes; // Numbered as in the model.
    struct assimp_node **by_name;
};

// Bakes the source.
bool assimp_read(struct import *import, const struct assimp_source *source);

static inline bool assimp_is_collada(const struct assimp *assimp)
{
    return strcmp(assimp->source->extension, "dae") == 0;
}

// Undoes XML's entities.
void assimp_append_unescaped(struct scan_buffer *out, struct bytes text);

// Returns a scene, for aiReleaseImport, or NULL.
const struct aiScene *assimp_load(const struct assimp_source *source, struct error *err);

// Fills a paint that has been initialised.
void assimp_read_paint(const struct assimp *assimp, const struct aiMaterial *material,
                       struct paint *paint);

// Fills `assimp->meshes`. Meshes of points or lines get MODEL_NONE.
bool assimp_add_meshes(struct assimp *assimp);

// Adds every node to the model, with `root` in place of the first one's transform.
void assimp_add_nodes(struct assimp *assimp, const struct affine *root);
void assimp_free_nodes(struct assimp *assimp);

// Returns the nodes that have, in the file, the same name as the one that assimp calls `name`.
struct assimp_node **assimp_namesakes(const struct assimp *assimp, const char *name, size_t *count);

// assimp hangs an FBX node from a chain of others, one for each step of its transform. This returns
// the step that `node` stands for, such as "PreRotation", or NULL if it is not in `owner`'s chain.
const char *assimp_step_of(const struct aiNode *node, const struct aiNode *owner);

// Each vertex's four heaviest bones, for the caller to free(). The number after the last bone
// stands for the mesh's own node.
void assimp_gather_weights(const struct aiMesh *mesh, uint16_t **joints, float **weights);

// The skin of a mesh that this node places, or MODEL_NONE if it has no bones.
uint32_t assimp_add_skin(struct assimp *assimp, const struct aiMesh *mesh, uint32_t node);

void assimp_add_clips(struct assimp *assimp);

static inline struct affine assimp_affine(const struct aiMatrix4x4 *m)
{
    return (struct affine){
        {{m->a1, m->a2, m->a3, m->a4}, {m->b1, m->b2, m->b3, m->b4}, {m->c1, m->c2, m->c3, m->c4}}};
}
