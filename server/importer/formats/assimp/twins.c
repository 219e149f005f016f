#include "importer/formats/assimp/twins.h"

#include <string.h>

#include "common/model/weld.h"
#include "core/base/memory.h"
#include "core/base/random.h"

// Solids that touch share a few faces too, which nobody can see. Those meshes are left as they are.
#define LEAST_PAIRED_SHARE 0.25

enum { FRONT = 1, BACK = 2, BOTH = FRONT | BACK, IN_PAIRED_MESH = 4 };

static uint64_t hash_floats(uint64_t hash, const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        float value = values[i] + 0.0f; // -0 becomes 0.
        uint32_t bits;
        memcpy(&bits, &value, sizeof bits);
        hash = random_mix(hash + bits);
    }
    return hash;
}

// Faces coincide only if their meshes are put in the same places.
// NOLINTNEXTLINE(misc-no-recursion): assimp has walked the same tree.
static void hash_placements(const struct aiScene *scene, const struct aiNode *node, uint64_t above,
                            uint64_t *placements)
{
    static const struct aiMatrix4x4 identity = {.a1 = 1, .b2 = 1, .c3 = 1, .d4 = 1};
    const float *matrix = (const float *)&node->mTransformation;
    bool moves = hash_floats(0, matrix, 16) != hash_floats(0, (const float *)&identity, 16);
    uint64_t own = moves ? hash_floats(above, matrix, 16) : above;
    for (size_t i = 0; i < node->mNumMeshes; i++) {
        if (node->mMeshes[i] < scene->mNumMeshes) {
            placements[node->mMeshes[i]] += own;
        }
    }
    for (size_t i = 0; i < node->mNumChildren; i++) {
        hash_placements(scene, node->mChildren[i], own, placements);
    }
}

// A sum over the edges is the same whichever corner comes first. Returns the side that the face is
// of the outline that `key` stands for, or 0 if it has no sides.
static uint8_t hash_face(const struct aiMesh *mesh, const struct aiFace *face, uint64_t seed,
                         uint64_t *key)
{
    uint64_t forwards = 0, backwards = 0, previous = 0;
    for (size_t i = 0; face->mNumIndices >= 3 && i <= face->mNumIndices; i++) {
        const float *position =
            (const float *)&mesh->mVertices[face->mIndices[i % face->mNumIndices]];
        uint64_t corner = hash_floats(seed, position, 3);
        forwards += i > 0 ? random_mix(3 * previous + corner) : 0;
        backwards += i > 0 ? random_mix(3 * corner + previous) : 0;
        previous = corner;
    }
    *key = MIN(forwards, backwards);
    return forwards < backwards ? FRONT : forwards > backwards ? BACK : 0;
}

// Numbers the faces by their outline, and gives each outline the sides that it has.
static struct weld find_outlines(const struct aiScene *scene, size_t count, uint8_t *marks)
{
    uint64_t *placements = memory_zeroed(scene->mNumMeshes, sizeof *placements);
    uint64_t *keys = memory_zeroed(count, sizeof *keys);
    uint8_t *sides = memory_zeroed(count, 1);
    hash_placements(scene, scene->mRootNode, 1, placements);
    for (size_t i = 0, face = 0; i < scene->mNumMeshes; i++) {
        const struct aiMesh *mesh = scene->mMeshes[i];
        for (size_t k = 0; k < mesh->mNumFaces; k++, face++) {
            sides[face] = hash_face(mesh, &mesh->mFaces[k], placements[i], &keys[face]);
        }
    }
    struct weld outlines =
        weld_records(&(struct weld_column){.items = keys, .size = sizeof *keys}, 1, count);
    for (size_t face = 0; face < count; face++) {
        marks[outlines.numbers[face]] |= sides[face];
    }
    free(placements);
    free(keys);
    free(sides);
    return outlines;
}

struct twins twins_find(const struct aiScene *scene)
{
    size_t count = 0;
    for (size_t i = 0; i < scene->mNumMeshes; i++) {
        count += scene->mMeshes[i]->mNumFaces;
    }
    struct twins twins = {.one_sided = memory_zeroed(scene->mNumMeshes, sizeof(bool)),
                          .paired = memory_zeroed(count, sizeof(bool))};
    uint8_t *marks = memory_zeroed(count, 1);
    struct weld outlines = find_outlines(scene, count, marks);
    for (size_t i = 0, first = 0; i < scene->mNumMeshes; first += scene->mMeshes[i++]->mNumFaces) {
        size_t faces = scene->mMeshes[i]->mNumFaces, paired = 0;
        for (size_t face = first; face < first + faces; face++) {
            twins.paired[face] = (marks[outlines.numbers[face]] & BOTH) == BOTH;
            paired += twins.paired[face];
        }
        for (size_t face = first; paired >= LEAST_PAIRED_SHARE * faces && face < first + faces;
             face++) {
            marks[outlines.numbers[face]] |= IN_PAIRED_MESH;
        }
    }
    for (size_t i = 0, face = 0; i < scene->mNumMeshes; i++) {
        for (size_t k = 0; k < scene->mMeshes[i]->mNumFaces; k++, face++) {
            twins.one_sided[i] |= marks[outlines.numbers[face]] == (BOTH | IN_PAIRED_MESH);
        }
    }
    weld_finish(&outlines);
    free(marks);
    return twins;
}

void twins_finish(struct twins *twins)
{
    free(twins->one_sided);
    free(twins->paired);
}
