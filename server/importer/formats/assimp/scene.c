// A scene of assimp's: its frame, its nodes and the parts that they place.
#include <assimp/cimport.h>
#include <stdio.h>
#include <string.h>

#include "importer/bake/scan.h"
#include "importer/formats/assimp/state.h"

// assimp keeps units as floats; this turns 0.009999999776 back into the file's 0.01.
static double as_written(double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.7g", value);
    return strtod(text, NULL);
}

// assimp's root holds nothing but the unit and the turn that takes the declared axis to Y.
static void read_collada_frame(struct assimp *assimp)
{
    struct affine root = assimp_affine(&assimp->scene->mRootNode->mTransformation);
    struct vec3 up = affine_row(&root, 1);
    enum model_axis axis = up.x != 0 ? MODEL_AXIS_X : up.z != 0 ? MODEL_AXIS_Z : MODEL_AXIS_Y;
    builder_set_frame(assimp->import->builder, as_written(vec3_length(up)), axis);
}

static double fbx_setting(const struct aiScene *scene, const char *key, double otherwise)
{
    const struct aiMetadata *settings = scene->mMetaData;
    for (size_t i = 0; settings && i < settings->mNumProperties; i++) {
        const struct aiMetadataEntry *entry = &settings->mValues[i];
        if (strcmp(settings->mKeys[i].data, key) == 0) {
            return entry->mType == AI_INT32    ? (double)*(const int32_t *)entry->mData
                   : entry->mType == AI_FLOAT  ? *(const float *)entry->mData
                   : entry->mType == AI_DOUBLE ? *(const double *)entry->mData
                                               : otherwise;
        }
    }
    return otherwise;
}

// The baked model cannot say that an axis points down, so `root` then turns the model over.
static void read_fbx_frame(struct assimp *assimp, struct affine *root)
{
    double number = fbx_setting(assimp->scene, "UpAxis", 1);
    enum model_axis axis = number == 0 ? MODEL_AXIS_X : number == 2 ? MODEL_AXIS_Z : MODEL_AXIS_Y;
    double centimetres = fbx_setting(assimp->scene, "UnitScaleFactor", 1);
    builder_set_frame(assimp->import->builder, as_written(centimetres / 100), axis);
    if (fbx_setting(assimp->scene, "UpAxisSign", 1) < 0) {
        size_t other = axis == MODEL_AXIS_Y ? MODEL_AXIS_Z : MODEL_AXIS_Y;
        root->m[axis][axis] = root->m[other][other] = -1;
    }
}

static void add_parts(struct assimp *assimp, uint32_t index)
{
    const struct assimp_node *node = &assimp->nodes.items[index];
    for (size_t i = 0; i < node->given->mNumMeshes; i++) {
        uint32_t mesh = node->given->mMeshes[i];
        if (mesh < assimp->scene->mNumMeshes && assimp->meshes[mesh] != MODEL_NONE) {
            builder_add_part(assimp->import->builder, node->name, assimp->meshes[mesh], index,
                             assimp_add_skin(assimp, assimp->scene->mMeshes[mesh], index));
        }
    }
}

static bool add_scene(struct assimp *assimp)
{
    const struct aiScene *scene = assimp->scene;
    if (!scene->mRootNode) {
        return import_fail(assimp->import, "the model has no triangles");
    }
    if (!assimp_add_meshes(assimp)) {
        return false;
    }
    struct affine root = affine_identity;
    if (assimp_is_collada(assimp)) {
        read_collada_frame(assimp);
    } else {
        read_fbx_frame(assimp, &root);
    }
    assimp_add_nodes(assimp, &root);
    for (uint32_t i = 0; i < assimp->nodes.count; i++) {
        add_parts(assimp, i);
    }
    assimp_add_clips(assimp);
    return true;
}

static int compare_bones(const void *left, const void *right)
{
    return ORDER_OF((uintptr_t) * (struct aiBone *const *)left,
                    (uintptr_t) * (struct aiBone *const *)right);
}

// FBX's joints of one name are one bone, which assimp would free once for each.
static void release(const struct aiScene *scene)
{
    for (size_t i = 0; i < scene->mNumMeshes; i++) {
        struct aiBone **bones = scene->mMeshes[i]->mBones;
        size_t count = scene->mMeshes[i]->mNumBones;
        memory_sort(bones, count, sizeof(struct aiBone *), compare_bones);
        for (size_t k = 1; k < count; k++) {
            bones[k - 1] = bones[k - 1] == bones[k] ? NULL : bones[k - 1];
        }
    }
    assimp_library.aiReleaseImport(scene);
}

bool assimp_read(struct import *import, const struct assimp_source *source)
{
    struct assimp assimp = {
        .import = import, .source = source, .scene = assimp_load(source, import->err)};
    if (!assimp.scene) {
        return false;
    }
    assimp.meshes = memory_zeroed(assimp.scene->mNumMeshes, sizeof *assimp.meshes);
    bool ok = add_scene(&assimp);
    free(assimp.meshes);
    assimp_free_nodes(&assimp);
    release(assimp.scene);
    return ok;
}

bool assimp_read_fbx(struct import *import)
{
    struct scan_buffer storage = {0};
    struct assimp_source source = {.extension = "fbx",
                                   .data = scan_decode(import->files.model.data, &storage)};
    bool ok = assimp_read(import, &source);
    free(storage.items);
    return ok;
}
