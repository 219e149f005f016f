// The materials of COLLADA and FBX.
#include <assimp/material.h>
#include <string.h>
#include <strings.h>

#include "importer/bake/scan.h"
#include "importer/formats/assimp/state.h"

static const char *last_component(const char *path)
{
    const char *name = places_base_name(path), *backslash = strrchr(name, '\\');
    return backslash ? backslash + 1 : name;
}

// Embedded files go by "*N" or by the name that they once had.
static const struct aiTexture *find_embedded(const struct aiScene *scene, const char *path)
{
    if (path[0] == '*') {
        size_t index = strtoul(path + 1, NULL, 10);
        return index < scene->mNumTextures ? scene->mTextures[index] : NULL;
    }
    for (size_t i = 0; i < scene->mNumTextures; i++) {
        const char *name = scene->mTextures[i]->mFilename.data;
        if (strcasecmp(last_component(name), last_component(path)) == 0) {
            return scene->mTextures[i];
        }
    }
    return NULL;
}

static enum model_wrap wrap_of(enum aiTextureMapMode mode)
{
    return mode == aiTextureMapMode_Wrap     ? MODEL_WRAP_REPEAT
           : mode == aiTextureMapMode_Mirror ? MODEL_WRAP_MIRROR
                                             : MODEL_WRAP_CLAMP;
}

static bool read_map(const struct assimp *assimp, const struct aiMaterial *material,
                     enum aiTextureType type, enum paint_use use, struct paint *paint)
{
    struct aiString path;
    unsigned uv_set = 0;
    enum aiTextureMapMode modes[3] = {aiTextureMapMode_Wrap, aiTextureMapMode_Wrap};
    if (assimp_library.aiGetMaterialTexture(material, type, 0, &path, NULL, &uv_set, NULL, NULL,
                                            modes, NULL) != aiReturn_SUCCESS ||
        path.length == 0) {
        return false;
    }
    paint_set_map(paint, use, scan_from(path.data),
                  files_find_uri(&assimp->import->files, path.data));
    struct paint_map *map = &paint->maps[use];
    const struct aiTexture *embedded = find_embedded(assimp->scene, path.data);
    if (embedded && embedded->mHeight == 0 && embedded->mWidth > 0) {
        map->data = (struct bytes){(const uint8_t *)embedded->pcData, embedded->mWidth};
    }
    map->sampling.uv_set = uv_set < MODEL_UV_SETS ? uv_set : 0;
    map->sampling.wrap_u = wrap_of(modes[0]);
    map->sampling.wrap_v = wrap_of(modes[1]);

    float parts[5] = {0, 0, 1, 1, 0}; // As in aiUVTransform: offset, scale, then an angle.
    unsigned count = COUNT_OF(parts);
    assimp_library.aiGetMaterialFloatArray(material, AI_MATKEY_UVTRANSFORM(type, 0), parts, &count);
    paint_set_tiling(map, (double[]){parts[2], parts[3]}, (double[]){parts[0], parts[1]});
    return true;
}

static bool read_floats(const struct aiMaterial *material, const char *key, unsigned type,
                        unsigned index, float *values, unsigned count)
{
    return assimp_library.aiGetMaterialFloatArray(material, key, type, index, values, &count) ==
           aiReturn_SUCCESS;
}

void assimp_read_paint(const struct assimp *assimp, const struct aiMaterial *material,
                       struct paint *paint)
{
    // In these formats a map replaces the colour instead of multiplying it.
    if (!read_map(assimp, material, aiTextureType_DIFFUSE, PAINT_COLOR, paint) &&
        !read_map(assimp, material, aiTextureType_BASE_COLOR, PAINT_COLOR, paint)) {
        struct aiString name = {0};
        assimp_library.aiGetMaterialString(material, AI_MATKEY_NAME, &name);
        paint->has_color = strcmp(name.data, AI_DEFAULT_MATERIAL_NAME) != 0 &&
                           read_floats(material, AI_MATKEY_COLOR_DIFFUSE, paint->color, 3);
    }
    if (!read_map(assimp, material, aiTextureType_EMISSIVE, PAINT_EMISSIVE, paint)) {
        read_floats(material, AI_MATKEY_COLOR_EMISSIVE, paint->emissive, 3);
    }
    if (!read_map(assimp, material, aiTextureType_OPACITY, PAINT_OPACITY, paint)) {
        read_floats(material, AI_MATKEY_OPACITY, &paint->opacity, 1);
    }
    read_map(assimp, material, aiTextureType_NORMALS, PAINT_NORMAL, paint);

    float exponent;
    if (read_floats(material, AI_MATKEY_SHININESS, &exponent, 1)) {
        paint->roughness = paint_roughness(exponent);
    }
    read_floats(material, AI_MATKEY_METALLIC_FACTOR, &paint->metalness, 1);
}
