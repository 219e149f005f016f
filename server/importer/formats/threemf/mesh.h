// The meshes of a 3MF object: one for all that is coloured, and one for each texture.
#pragma once
#include "importer/formats/threemf/document.h"

// Sets the object's `meshes` and `origin`.
bool threemf_add_meshes(struct import *import, struct package *package,
                        const struct document *document, struct resource *object);
