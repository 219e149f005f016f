// The importer's readers. Each piece is a file: a line with its name, then its bytes.
#include "importer/bake/import.h"
#include "importer/formats/assimp/assimp.h"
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

static void import_pieces(struct bytes input, const char *model_name)
{
    ARRAY(struct bundle_file) list = {0};
    for (struct bytes piece; pieces_next(&input, &piece);) {
        const uint8_t *newline = memchr(piece.data, '\n', piece.size);
        size_t name_size = newline ? (size_t)(newline - piece.data) : 0;
        size_t size = piece.size - name_size - (newline != NULL);
        char *name = model_name && list.count == 0 ? strdup(model_name)
                                                   : strndup((const char *)piece.data, name_size);
        ARRAY_PUSH(list, (struct bundle_file){
                             .name = name,
                             .data = {memory_copy(piece.data + piece.size - size, size), size}});
    }
    struct bytes bundle = packed((struct bundle){.files = list.items, .count = list.count});
    struct files files;
    struct error err;
    if (files_init(&files, bundle, &err) && list.count > 0) {
        // In blocks of their own, a read past the end of any file is seen.
        files.model.data = list.items[0].data;
        for (size_t i = 1; i < list.count; i++) {
            files.others.items[i - 1].data = list.items[i].data;
        }
        free(import_files(files, &err));
    }
    files_finish(&files);
    free((void *)import_references(bundle, &err).data);
    ARRAY_EACH (list, file) {
        free((void *)file->name);
        free((void *)file->data.data);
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
