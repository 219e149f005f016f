// A scene of assimp's: its frame, its nodes and the parts that they place.
#include <assimp/cimport.h>
#include <ctype.h>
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

// assimp makes up names for what a file leaves unnamed.
static char *part_name(const struct aiNode *node)
{
    const char *name = node->mName.data;
    bool made_up = strncmp(name, "$ColladaAutoName$", 17) == 0;
    return scan_copy(scan_from(made_up ? "" : name));
}

static void add_node(struct assimp *assimp, const struct aiNode *node, uint32_t parent,
                     const struct affine *local)
{
    struct builder *builder = assimp->import->builder;
    uint32_t index = builder_add_node(builder, parent, local);
    char *name = part_name(node);
    for (size_t i = 0; i < node->mNumMeshes; i++) {
        uint32_t mesh = node->mMeshes[i];
        if (mesh < assimp->scene->mNumMeshes && assimp->meshes[mesh] != MODEL_NONE) {
            builder_add_part(builder, name, assimp->meshes[mesh], index, MODEL_NONE);
        }
    }
    free(name);
    for (size_t i = 0; i < node->mNumChildren; i++) {
        struct affine child = assimp_affine(&node->mChildren[i]->mTransformation);
        add_node(assimp, node->mChildren[i], index, &child);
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
    if (strcmp(assimp->source->extension, "dae") == 0) {
        read_collada_frame(assimp);
    } else {
        read_fbx_frame(assimp, &root);
    }
    add_node(assimp, scene->mRootNode, MODEL_NONE, &root);
    return true;
}

static bool assimp_read(struct import *import, const struct assimp_source *source)
{
    struct assimp assimp = {
        .import = import, .source = source, .scene = assimp_load(source, import->err)};
    if (!assimp.scene) {
        return false;
    }
    assimp.meshes = memory_zeroed(assimp.scene->mNumMeshes, sizeof *assimp.meshes);
    bool ok = add_scene(&assimp);
    free(assimp.meshes);
    assimp_library.aiReleaseImport(assimp.scene);
    return ok;
}

static bool ends_with(struct bytes text, const char *end)
{
    return text.size >= strlen(end) && scan_is(scan_skip(text, text.size - strlen(end)), end);
}

// assimp cannot read a colour that starts with a space, as those of indented files do. It refuses,
// or crashes on, an image that names no file; without the image it merely misses the texture.
static void simplify_xml(struct bytes text, struct scan_buffer *plain)
{
    size_t image_start = 0;
    bool named = false;
    for (text = scan_trim(text); text.size > 0;) {
        const char *end = scan_starts(text, "<!--") ? "-->" : ">";
        const uint8_t *close = memmem(text.data, text.size, end, strlen(end));
        struct bytes piece = {text.data,
                              close ? (size_t)(close - text.data) + strlen(end) : text.size};
        text = scan_trim(scan_skip(text, piece.size));
        if (scan_starts(piece, "<!--")) {
            continue;
        }
        bool opens = scan_starts(piece, "<image") && piece.size > 6 &&
                     (isspace(piece.data[6]) || piece.data[6] == '>' || piece.data[6] == '/');
        if (opens) {
            image_start = plain->count;
            named = false;
        }
        named |=
            scan_starts(piece, "<![CDATA[") ||
            (piece.data[0] != '<' && (ends_with(piece, "</init_from>") ||
                                      ends_with(piece, "</ref>") || ends_with(piece, "</hex>")));
        scan_append(plain, piece);
        if (!named && (opens ? ends_with(piece, "/>") : scan_is(piece, "</image>"))) {
            plain->count = image_start;
        }
    }
}

bool assimp_read_collada(struct import *import)
{
    struct scan_buffer storage = {0}, plain = {0};
    simplify_xml(scan_decode(import->files.model.data, &storage), &plain);
    struct assimp_source source = {.extension = "dae", .data = scan_contents(&plain)};
    bool ok = assimp_read(import, &source);
    free(storage.items);
    free(plain.items);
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
