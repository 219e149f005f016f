// assimp's meshes.
#include "importer/bake/twin_polygons.h"
#include "importer/formats/assimp/state.h"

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

static bool check_mesh(struct import *import, const struct aiMesh *mesh)
{
    for (size_t i = 0; i < mesh->mNumFaces; i++) {
        const struct aiFace *face = &mesh->mFaces[i];
        for (size_t corner = 0; corner < face->mNumIndices; corner++) {
            if (!mesh->mVertices || face->mIndices[corner] >= mesh->mNumVertices) {
                return import_fail(import, "face %zu names a vertex that is not there", i);
            }
        }
    }
    return mesh->mNumBones < UINT16_MAX ||
           import_fail(import, "a skin may have %d joints", UINT16_MAX - 1);
}

typedef ARRAY(uint32_t) corner_list;

static struct polygon polygon_of(const struct aiMesh *mesh, size_t face)
{
    return (struct polygon){(const float *)mesh->mVertices, mesh->mFaces[face].mIndices,
                            mesh->mFaces[face].mNumIndices};
}

// Points and lines make no triangles.
static corner_list triangulate(const struct aiMesh *mesh, struct twin_polygons *twins)
{
    corner_list corners = {0};
    for (size_t i = 0; i < mesh->mNumFaces; i++) {
        struct polygon polygon = polygon_of(mesh, i);
        if (polygon.count < 3) {
            continue;
        }
        size_t first = corners.count;
        ARRAY_RESIZE(corners, first + 3 * (polygon.count - 2));
        twin_polygons_cut(twins, polygon, corners.items + first);
        for (size_t k = first; k < corners.count; k++) {
            corners.items[k] = polygon.corners[corners.items[k]];
        }
    }
    return corners;
}

static bool add_painted(struct assimp *assimp, uint32_t material_index,
                        const struct builder_mesh *mesh, uint32_t *index)
{
    struct paint own;
    paint_init(&own);
    if (material_index < assimp->scene->mNumMaterials) {
        assimp_read_paint(assimp, assimp->scene->mMaterials[material_index], &own);
    }
    for (size_t use = 0; !mesh->uv[1] && use < PAINT_USES; use++) {
        own.maps[use].sampling.uv_set = 0; // COLLADA's numbers are only assimp's guess.
    }
    bool ok = paint_add_mesh(assimp->import, &own, mesh, index);
    paint_finish(&own);
    return ok;
}

static bool add_mesh(struct assimp *assimp, const struct aiMesh *mesh, struct twin_polygons *twins,
                     uint32_t *index)
{
    *index = MODEL_NONE;
    corner_list corners = triangulate(mesh, twins);
    if (!corners.items) {
        return true;
    }
    float *uv[] = {flipped_uv(mesh, 0), flipped_uv(mesh, 1)};
    uint16_t *joints = NULL;
    float *weights = NULL;
    if (mesh->mNumBones > 0) {
        assimp_gather_weights(mesh, &joints, &weights);
    }
    if (mesh->mNumAnimMeshes > 0) {
        builder_warn(assimp->import->builder,
                     IMPORT_WITHOUT "its morph targets (blend shapes); export glTF for those");
    }
    struct builder_mesh out = {
        .vertex_count = mesh->mNumVertices,
        .triangle_count = corners.count / 3,
        .positions = (const float *)mesh->mVertices,
        .normals = (const float *)mesh->mNormals,
        .uv = {uv[0], uv[1]},
        .colors = (const float *)mesh->mColors[0],
        .joints = joints,
        .weights = weights,
        .triangles = corners.items,
    };
    bool ok = add_painted(assimp, mesh->mMaterialIndex, &out, index);
    free(corners.items);
    free(uv[0]);
    free(uv[1]);
    free(joints);
    free(weights);
    return ok;
}

bool assimp_add_meshes(struct assimp *assimp)
{
    const struct aiScene *scene = assimp->scene;
    for (size_t i = 0; i < scene->mNumMeshes; i++) {
        if (!check_mesh(assimp->import, scene->mMeshes[i])) {
            return false;
        }
    }
    struct twin_polygons twins = {0};
    for (size_t i = 0; i < scene->mNumMeshes; i++) {
        for (size_t face = 0; face < scene->mMeshes[i]->mNumFaces; face++) {
            twin_polygons_add(&twins, polygon_of(scene->mMeshes[i], face));
        }
    }
    bool ok = true;
    for (size_t i = 0; ok && i < scene->mNumMeshes; i++) {
        ok = add_mesh(assimp, scene->mMeshes[i], &twins, &assimp->meshes[i]);
    }
    twin_polygons_finish(&twins);
    return ok;
}
