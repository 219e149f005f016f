// One of assimp's meshes.
#include <assimp/material.h>

#include "import/assimp_state.h"
#include "import/polygon.h"

// Returns glTF's coordinates, for the caller to free(), or NULL.
static float *flipped_uv(const struct aiMesh *mesh, size_t set)
{
    const struct aiVector3D *given = mesh->mTextureCoords[set];
    float *uv = given ? memory_resize(NULL, mesh->mNumVertices, sizeof(float[2])) : NULL;
    for (size_t i = 0; given && i < mesh->mNumVertices; i++) {
        uv[2 * i] = isfinite(given[i].x) ? given[i].x : 0;
        uv[2 * i + 1] = isfinite(given[i].y) ? 1 - given[i].y : 0;
    }
    return uv;
}

// Points and lines make no triangles.
static bool count_triangles(struct import *import, const struct aiMesh *mesh, size_t *count)
{
    *count = 0;
    for (size_t i = 0; mesh->mVertices && i < mesh->mNumFaces; i++) {
        const struct aiFace *face = &mesh->mFaces[i];
        for (size_t corner = 0; corner < face->mNumIndices; corner++) {
            if (face->mIndices[corner] >= mesh->mNumVertices) {
                return import_fail(import, "face %zu names a vertex that is not there", i);
            }
        }
        *count += MAX(face->mNumIndices, 2) - 2;
    }
    return true;
}

static void triangulate(const struct aiMesh *mesh, uint32_t *out)
{
    for (const struct aiFace *face = mesh->mFaces; face < mesh->mFaces + mesh->mNumFaces; face++) {
        if (face->mNumIndices >= 3) {
            polygon_triangulate((const float *)mesh->mVertices, face->mIndices, face->mNumIndices,
                                out);
            for (size_t i = 0; i < 3 * (size_t)(face->mNumIndices - 2); i++, out++) {
                *out = face->mIndices[*out];
            }
        }
    }
}

static bool add_painted(struct assimp *assimp, uint32_t material_index,
                        const struct builder_mesh *mesh, uint32_t *index)
{
    struct paint own;
    paint_init(&own);
    const struct paint *found = NULL;
    if (material_index < assimp->scene->mNumMaterials) {
        const struct aiMaterial *material = assimp->scene->mMaterials[material_index];
        if (assimp->source->find_paint) {
            struct aiString name = {0};
            assimp_library.aiGetMaterialString(material, AI_MATKEY_NAME, &name);
            found = assimp->source->find_paint(assimp->source->context, name.data);
        } else {
            assimp_read_paint(assimp, material, &own);
        }
    }
    for (size_t use = 0; !mesh->uv[1] && use < PAINT_USES; use++) {
        own.maps[use].sampling.uv_set = 0; // COLLADA's numbers are only assimp's guess.
    }
    bool ok = paint_add_mesh(assimp->import, found ? found : &own, mesh, index);
    paint_finish(&own);
    return ok;
}

bool assimp_add_mesh(struct assimp *assimp, const struct aiMesh *mesh, uint32_t *index)
{
    *index = MODEL_NONE;
    size_t count;
    if (!count_triangles(assimp->import, mesh, &count)) {
        return false;
    }
    if (count == 0) {
        return true;
    }
    uint32_t *triangles = memory_zeroed(count, sizeof(uint32_t[3]));
    triangulate(mesh, triangles);
    float *uv[] = {flipped_uv(mesh, 0), flipped_uv(mesh, 1)};
    struct builder_mesh out = {
        .vertex_count = mesh->mNumVertices,
        .triangle_count = count,
        .positions = (const float *)mesh->mVertices,
        .normals = assimp->source->ignore_normals ? NULL : (const float *)mesh->mNormals,
        .uv = {uv[0], uv[1]},
        .colors = (const float *)mesh->mColors[0],
        .triangles = triangles,
    };
    bool ok = add_painted(assimp, mesh->mMaterialIndex, &out, index);
    free(triangles);
    free(uv[0]);
    free(uv[1]);
    return ok;
}
