// OBJ's material libraries.
#pragma once
#include "importer/bake/paint.h"

struct mtl_material {
    char *name;
    struct paint paint;
};

// Zero is empty.
struct mtl {
    ARRAY(struct mtl_material) materials;
    ARRAY(const struct mtl_material *) by_name; // Made by the first search.
    ARRAY(const struct bundle_file *) libraries;
    bool incomplete; // A library is missing, and a warning has said so.
};

void mtl_finish(struct mtl *mtl);

// Reads the libraries that follow `mtllib`.
void mtl_read(struct mtl *mtl, struct import *import, struct bytes names);

// Returns NULL for a name that no library defines. Read them all first.
const struct paint *mtl_find(struct mtl *mtl, const char *name);

// What an OBJ names, and what a library does.
void mtl_list_libraries(struct bytes obj, struct references *references);
void mtl_list_maps(struct bytes library, struct references *references);
