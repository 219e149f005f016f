// assimp's meshes.
#include <assimp/material.h>
#include <string.h>

#include "importer/bake/polygon.h"
#include "importer/formats/assimp/state.h"
#include "importer/formats/assimp/twin_polygons.h"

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

// Points and lines make no triangles.
static corner_list triangulate(const struct aiMesh *mesh, const uint8_t *sides)
{
    corner_list corners = {0}, polygon = {0};
    for (size_t i = 0; i < mesh->mNumFaces; i++) {
        const struct aiFace *face = &mesh->mFaces[i];
        if (face->mNumIndices < 3) {
            continue;
        }
        size_t first = corners.count, count = 3 * (size_t)(face->mNumIndices - 2);
        ARRAY_RESIZE(corners, first + count);
        ARRAY_RESIZE(polygon, face->mNumIndices);
        twin_polygon_order(mesh, face, sides[i], polygon.items);
        uint32_t *out = corners.items + first;
        polygon_triangulate((const float *)mesh->mVertices, polygon.items, polygon.count, out);
        for (uint32_t *at = out; at < out + count; at += 3) {
            size_t back = sides[i] == TWIN_BACK;
            uint32_t second = at[1 + back], third = at[2 - back];
            at[0] = polygon.items[at[0]];
            at[1] = polygon.items[second];
            at[2] = polygon.items[third];
        }
    }
    free(polygon.items);
    return corners;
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

static bool add_mesh(struct assimp *assimp, const struct aiMesh *mesh, const uint8_t *sides,
                     uint32_t *index)
{
    *index = MODEL_NONE;
    corner_list corners = triangulate(mesh, sides);
    if (!corners.items) {
        return true;
    }
    float *uv[] = {flipped_uv(mesh, 0), flipped_uv(mesh, 1)};
    struct builder_mesh out = {
        .vertex_count = mesh->mNumVertices,
        .triangle_count = corners.count / 3,
        .positions = (const float *)mesh->mVertices,
        .normals = (const float *)mesh->mNormals,
        .uv = {uv[0], uv[1]},
        .colors = (const float *)mesh->mColors[0],
        .triangles = corners.items,
    };
    bool ok = add_painted(assimp, mesh->mMaterialIndex, &out, index);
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
    uint8_t *sides = twin_polygons_find(scene);
    bool ok = true;
    for (size_t i = 0, first = 0; ok && i < scene->mNumMeshes;
         first += scene->mMeshes[i++]->mNumFaces) {
        ok = add_mesh(assimp, scene->mMeshes[i], sides ? sides + first : NULL, &assimp->meshes[i]);
    }
    free(sides);
    return ok;
}
