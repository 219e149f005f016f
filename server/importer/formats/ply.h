// PLY, text or binary.
#pragma once
#include "importer/bake/import.h"

bool ply_read(struct import *import);
void ply_list_textures(struct bytes file, struct references *references);
