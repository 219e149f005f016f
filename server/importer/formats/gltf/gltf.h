// glTF 2.0, as JSON or as GLB.
#pragma once
#include "importer/bake/import.h"

bool gltf_read(struct import *import);
void gltf_list_uris(struct bytes file, struct references *references);
