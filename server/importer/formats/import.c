#include "importer/bake/import.h"

#include <string.h>

#include "importer/bake/scan.h"
#include "importer/formats/assimp/assimp.h"
#include "importer/formats/gltf/gltf.h"
#include "importer/formats/mtl.h"
#include "importer/formats/obj.h"
#include "importer/formats/picture.h"
#include "importer/formats/ply.h"
#include "importer/formats/stl.h"
#include "importer/formats/threemf/threemf.h"
#include "importer/formats/urdf/urdf.h"
#include "proto/limits.h"

#define SUPPORTED "OBJ, glTF, GLB, PLY, STL, 3MF, COLLADA (.dae), FBX, URDF and images"

// A robot's mesh keeps its name when it is converted.
static bool read_converted(struct import *import)
{
    return scan_starts(import->files.model.data, "glTF")
               ? gltf_read(import)
               : import_fail(import, "only the Python client reads STEP, IGES, USD and archives; "
                                     "use that, or export one of " SUPPORTED);
}

static const struct format {
    const char *extensions;
    bool (*read)(struct import *import);
    void (*list)(struct bytes text, struct references *references);
} formats[] = {
    {".obj", .read = obj_read, .list = mtl_list_libraries},
    {".mtl", .list = mtl_list_maps},
    {".gltf .glb", .read = gltf_read, .list = gltf_list_uris},
    {".ply", .read = ply_read, .list = ply_list_textures},
    {".stl", .read = stl_read},
    {".3mf", .read = threemf_read},
    {".dae", .read = assimp_read_collada, .list = assimp_list_collada},
    {".fbx", .read = assimp_read_fbx, .list = assimp_list_fbx},
    {".urdf", .read = urdf_read, .list = urdf_list_resources},
    {".xacro", .read = urdf_refuse_xacro},
    {".step .stp .iges .igs .usd .usda .usdc .usdz .zip", .read = read_converted},
    {".png .jpg .jpeg .bmp .tga .gif .psd .pic .pnm .ppm .pgm .hdr .npy "
     ".webp .avif .tif .tiff .exr .ktx2 .heic .heif .hif",
     .read = picture_read},
};

// All zero if it is unknown.
static struct format format_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const char *own = strrchr(name, '.');
        for (struct bytes rest = scan_from(formats[i].extensions); own && rest.size > 0;) {
            if (scan_is(scan_word(&rest), own)) {
                return formats[i];
            }
        }
    }
    return (struct format){0};
}

static bool read_model(struct import *import)
{
    const struct bundle_file *file = &import->files.model;
    if (file->data.size == 0) {
        return import_fail(import, "the file is empty");
    }
    if (scan_starts(file->data, "version https://git-lfs")) {
        return import_fail(import, "this is a Git LFS pointer; run `git lfs pull` for the model");
    }
    struct format format = format_of(file->name);
    if (!format.read) {
        return import_fail(import, "unknown format; the supported formats are " SUPPORTED);
    }
    if (import->files.variant.data && format.read != gltf_read) {
        return import_fail(import, "'variant' is for a glTF model");
    }
    return import->files.mesh_up_axis < 0 || format.read == urdf_read
               ? format.read(import)
               : import_fail(import, "'mesh_up_axis' is for a URDF; use 'up_axis'");
}

struct model *import_files(struct files files, struct error *err)
{
    struct import import = {.files = files, .builder = builder_create(), .err = err};
    import.images = (struct images){.builder = import.builder, .skipped = files.no_textures};
    struct model *model = NULL;
    // A robot's meshes have each come this way, and its links move apart.
    if (read_model(&import) && (format_of(files.model.name).read == urdf_read ||
                                builder_part_twins(import.builder, err))) {
        model = builder_finish(import.builder, err);
    }
    if (!model) {
        error_prefix(err, "%s", places_base_name(files.model.name));
    }
    images_finish(&import.images);
    builder_destroy(import.builder);
    return model;
}

struct model *import_bundle(struct bytes bundle, struct error *err)
{
    struct files files;
    struct model *model = files_init(&files, bundle, err) ? import_files(files, err) : NULL;
    files_finish(&files);
    return model;
}

struct bytes import_references(struct bytes bundle, struct error *err)
{
    struct references references = {0};
    json_open_list(&references.json, NULL);
    for (struct bundle_file file; bundle_next(&bundle, &file); references_end_file(&references)) {
        struct format format = format_of(file.name);
        struct scan_buffer storage = {0};
        references.referrer_name = file.name;
        if (format.list) { // A URDF's parser follows the encoding that it declares.
            format.list(format.read == urdf_read ? file.data : scan_decode(file.data, &storage),
                        &references);
        }
        free(storage.items);
    }
    json_close_list(&references.json);
    if (bundle.size > 0) {
        error_set(err, ERROR_BAD_MODEL, "the input is not a whole bundle of files");
    } else if (references.json.text.count > LIMIT_REFERENCES_BYTES) {
        error_set(err, ERROR_LIMIT_EXCEEDED,
                  IMPORTER_TOO_LARGE "its list of side files takes more than %d bytes",
                  LIMIT_REFERENCES_BYTES);
    } else {
        return (struct bytes){(uint8_t *)references.json.text.items, references.json.text.count};
    }
    free(references.json.text.items);
    return (struct bytes){0};
}
