// A mesh that Draco has decompressed.
#pragma once
#include "core/base/error.h"
#include "core/base/memory.h"

struct draco_attribute {
    uint32_t id;
    uint32_t component; // glTF's `componentType`, or 0 for one that it lacks.
    size_t count, width;
    uint8_t *items; // Without gaps.
};

// The caller zeroes it, and frees its arrays even after a failure.
struct draco_mesh {
    size_t triangle_count, attribute_count;
    uint32_t *triangles;
    struct draco_attribute *attributes;
};

bool draco_decode(struct bytes data, struct draco_mesh *mesh, struct error *err);
