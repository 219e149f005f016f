// The formats that assimp reads.
#pragma once
#include "importer/bake/paint.h"

bool assimp_read_collada(struct import *import);
bool assimp_read_fbx(struct import *import);

void assimp_list_collada(struct bytes file, struct references *references);
void assimp_list_fbx(struct bytes file, struct references *references);
