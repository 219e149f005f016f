// A model from the arrays that a client sends. Safe on any thread.
#pragma once
#include "daemon/assets/store.h"

enum element { ELEMENT_FLOAT32, ELEMENT_FLOAT64, ELEMENT_UINT32, ELEMENT_INT32, ELEMENT_INT64 };
#define ELEMENT_NAMES "float32 float64 uint32 int32 int64"

struct mesh_array {
    struct bytes bytes; // Need not be aligned. Empty if the array is absent.
    enum element element;
    size_t rows;
};

struct mesh_arrays {
    struct mesh_array vertices, faces, normals, uv;
    bool deformable; // Steps may move its vertices, so they keep their numbers. It needs normals.
};

size_t element_size(enum element element);

struct asset_hash mesh_arrays_hash(const struct mesh_arrays *arrays);

// Returns a model for the caller to free(), or NULL.
struct model *mesh_arrays_bake(const struct mesh_arrays *arrays, struct error *err);
