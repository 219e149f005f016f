#include "importer/bake/import.h"

#include "importer/bake/scan.h"
#include "importer/formats/assimp/assimp.h"
#include "importer/formats/gltf/gltf.h"
#include "importer/formats/obj.h"
#include "importer/formats/picture.h"
#include "importer/formats/ply.h"
#include "importer/formats/stl.h"
#include "importer/formats/urdf/urdf.h"

#define SUPPORTED "OBJ, glTF, GLB, PLY, STL, COLLADA (.dae), FBX, URDF and images"

static bool refuse_cad(struct import *import)
{
    return import_fail(import, "STEP and IGES files hold CAD surfaces, not triangles; export a "
                               "mesh first, for example with FreeCAD (File, Export). The "
                               "supported formats are " SUPPORTED);
}

static const struct {
    const char *extension;
    bool (*read)(struct import *import);
} formats[] = {
    {".obj", obj_read},        {".gltf", gltf_read},
    {".glb", gltf_read},       {".ply", ply_read},
    {".stl", stl_read},        {".dae", assimp_read_collada},
    {".fbx", assimp_read_fbx}, {".step", refuse_cad},
    {".stp", refuse_cad},      {".iges", refuse_cad},
    {".igs", refuse_cad},      {".png", picture_read},
    {".jpg", picture_read},    {".jpeg", picture_read},
    {".bmp", picture_read},    {".tga", picture_read},
    {".gif", picture_read},    {".psd", picture_read},
    {".pic", picture_read},    {".pnm", picture_read},
    {".ppm", picture_read},    {".pgm", picture_read},
    {".hdr", picture_read},    {".npy", picture_read},
    {".urdf", urdf_read},      {".xacro", urdf_refuse_xacro},
};

static bool read_model(struct import *import)
{
    const struct bundle_file *file = &import->files.model;
    if (file->data.size == 0) {
        return import_fail(import, "the file is empty");
    }
    if (scan_starts(file->data, "version https://git-lfs")) {
        return import_fail(import, "this is a Git LFS pointer; run `git lfs pull` for the model");
    }
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (files_has_extension(file->name, formats[i].extension)) {
            return import->files.mesh_up_axis < 0 || formats[i].read == urdf_read
                       ? formats[i].read(import)
                       : import_fail(import, "'mesh_up_axis' is for a URDF; use 'up_axis'");
        }
    }
    return import_fail(import, "unknown format; the supported formats are " SUPPORTED);
}

struct model *import_files(struct files files, struct error *err)
{
    struct import import = {.files = files, .builder = builder_create(), .err = err};
    import.images = (struct images){.builder = import.builder, .skipped = files.no_textures};
    struct model *model = NULL;
    if (read_model(&import)) {
        model = builder_finish(import.builder, err);
    }
    if (!model) {
        error_prefix(err, "%s", files_base_name(files.model.name));
    }
    images_finish(&import.images);
    files_finish(&import.files);
    builder_destroy(import.builder);
    return model;
}

struct model *import_bundle(struct bytes bundle, struct error *err)
{
    struct files files;
    if (!files_init(&files, bundle, err)) {
        files_finish(&files);
        return NULL;
    }
    return import_files(files, err);
}
