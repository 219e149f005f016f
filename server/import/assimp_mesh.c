// One of assimp's meshes. Most have a vertex for every corner, so equal vertices are joined, bit
// for bit: assimp's own step would also join those that are merely close.
#include <assimp/material.h>

#include "asset/weld.h"
#include "import/assimp_state.h"

enum { POSITIONS, NORMALS, COLORS, UV_0, UV_1, COLUMNS };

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

static bool list_triangles(struct assimp *assimp, const struct aiMesh *mesh,
                           const struct weld *weld, uint32_t *triangles, size_t *count)
{
    *count = 0;
    for (size_t i = 0; i < mesh->mNumFaces; i++) {
        const struct aiFace *face = &mesh->mFaces[i];
        if (face->mNumIndices != 3) {
            continue;
        }
        for (size_t corner = 0; corner < 3; corner++) {
            if (face->mIndices[corner] >= mesh->mNumVertices) {
                return import_fail(assimp->import, "face %zu names a vertex that is not there", i);
            }
            triangles[3 * *count + corner] = weld->numbers[face->mIndices[corner]];
        }
        ++*count;
    }
    return true;
}

static bool add_painted(struct assimp *assimp, uint32_t material_index, struct builder_mesh mesh,
                        uint32_t *index)
{
    struct paint own;
    paint_init(&own);
    const struct paint *found = NULL;
    if (material_index < assimp->scene->mNumMaterials) {
        const struct aiMaterial *material = assimp->scene->mMaterials[material_index];
        if (assimp->source->find_paint) {
            struct aiString name = {0};
            aiGetMaterialString(material, AI_MATKEY_NAME, &name);
            found = assimp->source->find_paint(assimp->source->context, name.data);
        } else {
            assimp_read_paint(assimp, material, &own);
        }
    }
    for (size_t use = 0; !mesh.uv[1] && use < PAINT_USES; use++) {
        own.maps[use].sampling.uv_set = 0; // COLLADA's numbers are only assimp's guess.
    }
    bool ok = paint_add_mesh(assimp->import, found ? found : &own, mesh, index);
    paint_finish(&own);
    return ok;
}

bool assimp_add_mesh(struct assimp *assimp, const struct aiMesh *mesh, uint32_t *index)
{
    *index = MODEL_NONE;
    if (!mesh->mVertices) {
        return true;
    }
    float *uv[] = {flipped_uv(mesh, 0), flipped_uv(mesh, 1)};
    const struct weld_column columns[COLUMNS] = {
        [POSITIONS] = {mesh->mVertices, sizeof(float[3])},
        [NORMALS] = {assimp->source->ignore_normals ? NULL : mesh->mNormals, sizeof(float[3])},
        [COLORS] = {mesh->mColors[0], sizeof(float[4])},
        [UV_0] = {uv[0], sizeof(float[2])},
        [UV_1] = {uv[1], sizeof(float[2])},
    };
    struct weld weld = weld_records(columns, COLUMNS, mesh->mNumVertices);
    void *joined[COLUMNS] = {0};
    for (size_t i = 0; i < COLUMNS; i++) {
        if (columns[i].items) {
            joined[i] = memory_resize(NULL, weld.count, columns[i].size);
            weld_gather(joined[i], columns[i].items, columns[i].size, weld.firsts, weld.count);
        }
    }
    if (joined[COLORS]) {
        paint_convert_colors(joined[COLORS], weld.count);
    }
    uint32_t *triangles = memory_resize(NULL, mesh->mNumFaces, sizeof(uint32_t[3]));
    struct builder_mesh out = {.vertex_count = weld.count,
                               .positions = joined[POSITIONS],
                               .normals = joined[NORMALS],
                               .uv = {joined[UV_0], joined[UV_1]},
                               .colors = joined[COLORS],
                               .triangles = triangles};
    bool ok = list_triangles(assimp, mesh, &weld, triangles, &out.triangle_count) &&
              (out.triangle_count == 0 || add_painted(assimp, mesh->mMaterialIndex, out, index));
    for (size_t i = 0; i < COLUMNS; i++) {
        free(joined[i]);
    }
    free(triangles);
    free(uv[0]);
    free(uv[1]);
    weld_finish(&weld);
    return ok;
}
