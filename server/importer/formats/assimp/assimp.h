// The formats that assimp reads.
#pragma once
#include "importer/bake/paint.h"

struct assimp_source {
    const char *extension; // In lower case, without the dot.
    struct bytes data;
    // If set, it stands in for assimp's materials. It may return NULL for plain grey.
    const struct paint *(*find_paint)(void *context, const char *name);
    void *context;
};

bool assimp_read(struct import *import, const struct assimp_source *source);
bool assimp_read_collada(struct import *import);
bool assimp_read_fbx(struct import *import);

void assimp_list_collada(struct bytes file, struct references *references);
void assimp_list_fbx(struct bytes file, struct references *references);
