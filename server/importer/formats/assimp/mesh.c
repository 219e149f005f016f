// assimp's meshes.
#include <assimp/material.h>
#include <string.h>

#include "importer/bake/polygon.h"
#include "importer/formats/assimp/state.h"
#include "importer/formats/assimp/twins.h"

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

static bool check_faces(struct import *import, const struct aiMesh *mesh)
{
    for (size_t i = 0; i < mesh->mNumFaces; i++) {
        const struct aiFace *face = &mesh->mFaces[i];
        for (size_t corner = 0; corner < face->mNumIndices; corner++) {
            if (!mesh->mVertices || face->mIndices[corner] >= mesh->mNumVertices) {
                return import_fail(import, "face %zu names a vertex that is not there", i);
            }
        }
    }
    return true;
}

typedef ARRAY(uint32_t) corner_list;

// Points and lines make no triangles. With `paired`, the other faces get a back, whose vertices
// follow the mesh's own.
static corner_list triangulate(const struct aiMesh *mesh, const bool *paired)
{
    corner_list corners = {0};
    for (size_t i = 0; i < mesh->mNumFaces; i++) {
        const struct aiFace *face = &mesh->mFaces[i];
        if (face->mNumIndices < 3) {
            continue;
        }
        size_t first = corners.count, count = 3 * (size_t)(face->mNumIndices - 2);
        bool backed = paired && !paired[i];
        ARRAY_RESIZE(corners, first + (count << backed));
        uint32_t *out = corners.items + first;
        polygon_triangulate((const float *)mesh->mVertices, face->mIndices, face->mNumIndices, out);
        for (size_t k = 0; k < count; k++) {
            out[k] = face->mIndices[out[k]];
            if (backed) {
                out[2 * count - 1 - k] = mesh->mNumVertices + out[k];
            }
        }
    }
    return corners;
}

// Repeats every vertex, facing the other way. The caller frees `copies`.
static void add_back_vertices(struct builder_mesh *mesh, float *copies[5])
{
    const float **attributes[] = {&mesh->normals, &mesh->positions, &mesh->colors, &mesh->uv[0],
                                  &mesh->uv[1]};
    static const size_t widths[] = {3, 3, 4, 2, 2};
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        const float *front = *attributes[i];
        size_t count = front ? widths[i] * mesh->vertex_count : 0;
        *attributes[i] = copies[i] = front ? memory_resize(NULL, 2 * count, sizeof(float)) : NULL;
        for (size_t k = 0; k < count; k++) {
            copies[i][k] = front[k];
            copies[i][count + k] = attributes[i] == &mesh->normals ? -front[k] : front[k];
        }
    }
    mesh->vertex_count *= 2;
}

static bool add_painted(struct assimp *assimp, uint32_t material_index, bool one_sided,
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
    struct paint paint = found ? *found : own;
    paint.one_sided = one_sided;
    bool ok = paint_add_mesh(assimp->import, &paint, mesh, index);
    paint_finish(&own);
    return ok;
}

// `paired` is NULL for a mesh that stays two-sided.
static bool add_mesh(struct assimp *assimp, const struct aiMesh *mesh, const bool *paired,
                     uint32_t *index)
{
    *index = MODEL_NONE;
    corner_list corners = triangulate(mesh, paired);
    if (!corners.items) {
        return true;
    }
    float *uv[] = {flipped_uv(mesh, 0), flipped_uv(mesh, 1)}, *copies[5] = {0};
    struct builder_mesh out = {
        .vertex_count = mesh->mNumVertices,
        .triangle_count = corners.count / 3,
        .positions = (const float *)mesh->mVertices,
        .normals = (const float *)mesh->mNormals,
        .uv = {uv[0], uv[1]},
        .colors = (const float *)mesh->mColors[0],
        .triangles = corners.items,
    };
    if (paired) {
        add_back_vertices(&out, copies);
    }
    bool ok = add_painted(assimp, mesh->mMaterialIndex, paired != NULL, &out, index);
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        free(copies[i]);
    }
    free(corners.items);
    free(uv[0]);
    free(uv[1]);
    return ok;
}

bool assimp_add_meshes(struct assimp *assimp)
{
    const struct aiScene *scene = assimp->scene;
    for (size_t i = 0; i < scene->mNumMeshes; i++) {
        if (!check_faces(assimp->import, scene->mMeshes[i])) {
            return false;
        }
    }
    struct twins twins = twins_find(scene);
    bool ok = true;
    for (size_t i = 0, first = 0; ok && i < scene->mNumMeshes;
         first += scene->mMeshes[i++]->mNumFaces) {
        ok = add_mesh(assimp, scene->mMeshes[i], twins.one_sided[i] ? twins.paired + first : NULL,
                      &assimp->meshes[i]);
    }
    twins_finish(&twins);
    return ok;
}
