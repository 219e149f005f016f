// The importer's readers. Each piece is a file: a line with its name, then its bytes.
#include <zip.h>

#include "importer/bake/codecs/codec.h"
#include "importer/bake/import.h"
#include "importer/bake/scan.h"
#include "importer/formats/assimp/assimp.h"
#include "importer/process/module.h"
#include "packing.h"
#include "pieces.h"
#include "targets.h"

// These readers are assimp's and not ours to mend, and the importer's process contains their
// crashes.
__typeof__(assimp_read_fbx) __wrap_assimp_read_collada, __wrap_assimp_read_fbx;

bool __wrap_assimp_read_collada(struct import *import)
{
    return import_fail(import, "the fuzz targets leave COLLADA and FBX out");
}

bool __wrap_assimp_read_fbx(struct import *import)
{
    return __wrap_assimp_read_collada(import);
}

// Of the modules, only TIFF's lays out samples itself. The others hand the file to a library.
bool module_load(enum module module, void *function, struct error *err)
{
    *(codec_decode **)function = tiff_decode;
    return module == MODULE_TIFF || codec_fail(err, "is of a kind that the fuzz targets leave out");
}

// Returns the piece's first line, for the caller to free(), and leaves the rest.
static char *take_name(struct bytes *piece)
{
    const uint8_t *start = piece->data, *newline = memchr(start, '\n', piece->size);
    size_t size = newline ? (size_t)(newline - start) : 0;
    *piece = scan_skip(*piece, size + (newline != NULL));
    return strndup((const char *)start, size);
}

// In a block of its own, a read past the end of a file is seen.
static void isolate(struct bytes *file)
{
    file->data = memory_copy(file->data, file->size);
}

static void import_pieces(struct bytes input, const char *model_name)
{
    ARRAY(struct bundle_file) list = {0};
    for (struct bytes piece; pieces_next(&input, &piece);) {
        char *name = take_name(&piece);
        if (model_name && list.count == 0) {
            free(name);
            name = strdup(model_name);
        }
        ARRAY_PUSH(list, (struct bundle_file){.name = name, .data = piece});
    }
    struct bytes bundle = packed((struct bundle){.files = list.items, .count = list.count});
    struct files files;
    struct error err;
    if (files_init(&files, bundle, &err)) {
        isolate(&files.model.data);
        ARRAY_EACH (files.others, file) {
            isolate(&file->data);
        }
        free(import_files(files, &err));
        free((void *)files.model.data.data);
        ARRAY_EACH (files.others, file) {
            free((void *)file->data.data);
        }
    }
    files_finish(&files);
    free((void *)import_references(bundle, &err).data);
    ARRAY_EACH (list, file) {
        free((void *)file->name);
    }
    free(list.items);
    free((void *)bundle.data);
}

void fuzz_model_files(struct bytes input)
{
    import_pieces(input, NULL);
}

void fuzz_urdf(struct bytes input)
{
    import_pieces(input, "robot.urdf");
}

// The pieces are the archive's members, so that their lengths and checksums stay right.
void fuzz_3mf(struct bytes input)
{
    zip_source_t *output = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_t *archive = zip_open_from_source(output, ZIP_TRUNCATE, NULL);
    zip_source_keep(output);
    for (struct bytes piece; pieces_next(&input, &piece);) {
        char *name = take_name(&piece);
        zip_source_t *member = zip_source_buffer(archive, piece.data, piece.size, 0);
        int64_t index = zip_file_add(archive, name, member, 0);
        if (index < 0) {
            zip_source_free(member);
        } else {
            zip_set_file_compression(archive, index, ZIP_CM_STORE, 0);
        }
        free(name);
    }
    zip_stat_t info;
    if (zip_close(archive) != 0) {
        zip_discard(archive);
    } else if (zip_source_stat(output, &info) == 0 && zip_source_open(output) == 0) {
        uint8_t *data = memory_resize(NULL, info.size, 1);
        zip_source_read(output, data, info.size);
        zip_source_close(output);
        struct files files = {.model = {.name = "a.3mf", .data = {data, info.size}},
                              .mesh_up_axis = -1};
        free(import_files(files, &(struct error){0}));
        free(data);
    }
    zip_source_free(output);
}
