#include "importer/formats/assimp/twin_polygons.h"

#include <string.h>

#include "common/model/weld.h"
#include "core/base/memory.h"
#include "core/base/random.h"

static uint64_t hash_corner(const struct aiMesh *mesh, const struct aiFace *face, size_t corner)
{
    const float *position = (const float *)&mesh->mVertices[face->mIndices[corner]];
    uint64_t hash = 1;
    for (size_t i = 0; i < 3; i++) {
        float value = position[i] + 0.0f; // -0 becomes 0.
        uint32_t bits;
        memcpy(&bits, &value, sizeof bits);
        hash = random_mix(hash + bits);
    }
    return hash;
}

// A sum over the edges is the same whichever corner comes first. Returns the side that the face is
// of the outline that `key` stands for.
static uint8_t hash_face(const struct aiMesh *mesh, const struct aiFace *face, uint64_t *key)
{
    uint64_t forwards = 0, backwards = 0, previous = 0;
    for (size_t i = 0; i <= face->mNumIndices; i++) {
        uint64_t corner = hash_corner(mesh, face, i % face->mNumIndices);
        forwards += i > 0 ? random_mix(3 * previous + corner) : 0;
        backwards += i > 0 ? random_mix(3 * corner + previous) : 0;
        previous = corner;
    }
    *key = MIN(forwards, backwards);
    return forwards < backwards ? TWIN_FRONT : forwards > backwards ? TWIN_BACK : TWIN_NONE;
}

uint8_t *twin_polygons_find(const struct aiScene *scene)
{
    ARRAY(uint8_t) sides = {0};
    ARRAY(uint64_t) keys = {0}; // Of the faces that have a side.
    for (size_t i = 0; i < scene->mNumMeshes; i++) {
        const struct aiMesh *mesh = scene->mMeshes[i];
        for (size_t k = 0; k < mesh->mNumFaces; k++) {
            const struct aiFace *face = &mesh->mFaces[k];
            uint64_t key = 0;
            uint8_t side = face->mNumIndices > 3 ? hash_face(mesh, face, &key) : TWIN_NONE;
            ARRAY_PUSH(sides, side);
            if (side != TWIN_NONE) {
                ARRAY_PUSH(keys, key);
            }
        }
    }
    struct weld outlines =
        weld_records(&(struct weld_column){keys.items, sizeof *keys.items}, 1, keys.count);
    uint8_t *found = memory_zeroed(outlines.count, 1);
    const uint32_t *outline = outlines.numbers;
    ARRAY_EACH (sides, side) {
        if (*side != TWIN_NONE) {
            found[*outline++] |= *side;
        }
    }
    outline = outlines.numbers;
    ARRAY_EACH (sides, side) {
        if (*side != TWIN_NONE && found[*outline++] != (TWIN_FRONT | TWIN_BACK)) {
            *side = TWIN_NONE;
        }
    }
    weld_finish(&outlines);
    free(found);
    free(keys.items);
    return sides.items;
}

void twin_polygon_order(const struct aiMesh *mesh, const struct aiFace *face, enum twin_side side,
                        uint32_t *corners)
{
    size_t count = face->mNumIndices, first = 0;
    for (size_t i = 1; side != TWIN_NONE && i < count; i++) {
        first = hash_corner(mesh, face, i) < hash_corner(mesh, face, first) ? i : first;
    }
    for (size_t i = 0; i < count; i++) {
        corners[i] = face->mIndices[(first + (side == TWIN_BACK ? count - i : i)) % count];
    }
}
