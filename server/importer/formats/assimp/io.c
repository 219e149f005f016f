// Runs assimp on a file system that holds the model and nothing else. Left to itself, it would
// open any path that a model names.
#include <assimp/cfileio.h>
#include <assimp/cimport.h>
#include <assimp/config.h>
#include <stdio.h>
#include <string.h>

#include "importer/formats/assimp/state.h"
#include "importer/process/confine.h"

struct volume {
    struct aiFileIO io;
    char name[16];
    struct bytes data;
};

struct handle {
    struct aiFile file;
    struct bytes data;
    size_t position;
};

static size_t handle_read(struct aiFile *file, char *out, size_t size, size_t count)
{
    struct handle *handle = (struct handle *)file;
    count = size > 0 ? MIN(count, (handle->data.size - handle->position) / size) : 0;
    if (count > 0) {
        memcpy(out, handle->data.data + handle->position, count * size);
    }
    handle->position += count * size;
    return count;
}

static size_t handle_tell(struct aiFile *file)
{
    return ((struct handle *)file)->position;
}

static size_t handle_size(struct aiFile *file)
{
    return ((struct handle *)file)->data.size;
}

static enum aiReturn handle_seek(struct aiFile *file, size_t offset, enum aiOrigin origin)
{
    struct handle *handle = (struct handle *)file;
    size_t position = offset + (origin == aiOrigin_CUR   ? handle->position
                                : origin == aiOrigin_END ? handle->data.size
                                                         : 0);
    if (position > handle->data.size) {
        return aiReturn_FAILURE;
    }
    handle->position = position;
    return aiReturn_SUCCESS;
}

static struct aiFile *volume_open(struct aiFileIO *io, const char *name, const char *mode)
{
    const struct volume *volume = (struct volume *)io;
    if (strcmp(name, volume->name) != 0 || mode[0] != 'r') {
        return NULL;
    }
    struct handle *handle = memory_zeroed(1, sizeof *handle);
    handle->file = (struct aiFile){.ReadProc = handle_read,
                                   .TellProc = handle_tell,
                                   .FileSizeProc = handle_size,
                                   .SeekProc = handle_seek};
    handle->data = volume->data;
    return &handle->file;
}

static void volume_close(struct aiFileIO *io, struct aiFile *file)
{
    (void)io;
    free(file);
}

const struct aiScene *assimp_load(const struct assimp_source *source, struct error *err)
{
    if (!assimp_library_load(err)) {
        return NULL;
    }
    struct volume volume = {.io = {volume_open, volume_close, NULL}, .data = source->data};
    snprintf(volume.name, sizeof volume.name, "model.%s", source->extension);

    struct aiPropertyStore *settings = assimp_library.aiCreatePropertyStore();
    assimp_library.aiSetImportPropertyInteger(settings, AI_CONFIG_IMPORT_NO_SKELETON_MESHES, 1);
    assimp_library.aiSetImportPropertyInteger(settings, AI_CONFIG_IMPORT_COLLADA_USE_COLLADA_NAMES,
                                              1);
    confine_mute(true);
    const struct aiScene *scene =
        assimp_library.aiImportFileExWithProperties(volume.name, 0, &volume.io, settings);
    confine_mute(false);
    assimp_library.aiReleasePropertyStore(settings);

    if (!scene) {
        error_set(err, ERROR_BAD_MODEL, "the file is cut short, damaged or of another format (%s)",
                  assimp_library.aiGetErrorString());
    }
    return scene;
}
