// Finds a mesh's large flat faces.
#pragma once
#include "common/model/builder.h"

// Fills `facets`, largest first, and returns their number. Each triangle gets its facet's index or
// MODEL_NO_FACET. `extent` is the longest side of the mesh's bounds.
size_t facets_find(const struct builder_mesh *mesh, double extent,
                   struct model_facet facets[MODEL_MAX_FACETS], uint8_t *triangle_facets);
