// What one .model member of a 3MF archive says.
#pragma once
#include <uthash.h>

#include "importer/bake/import.h"
#include "importer/formats/threemf/package.h"

enum resource_kind {
    RESOURCE_OBJECT,
    RESOURCE_COLORS, // Base materials too.
    RESOURCE_TEXTURE,
    RESOURCE_COORDINATES,
    RESOURCE_COMPOSITES,
    RESOURCE_LAYERS,
};

// How a corner looks.
struct property {
    float color[4];           // sRGB.
    struct resource *texture; // It replaces the colour. NULL if there is none.
    float uv[2];              // glTF's.
};

extern const struct property property_grey;

// The group of properties that a triangle names, or MODEL_NONE, and each corner's index in it.
struct triangle_properties {
    uint32_t group, indices[3];
};

// A build item or a component.
struct placement {
    char *path; // Of the object's document, or NULL for the same one.
    uint32_t object;
    struct affine transform;
};

struct placements {
    struct placement *items; // An ARRAY.
    size_t count, capacity;
};

struct resource {
    uint32_t id;
    enum resource_kind kind;
    char *name; // An object's name, or a texture's path.
    UT_hash_handle hh;

    ARRAY(struct property) properties; // Of a group.

    struct model_texture sampling; // Of a texture.
    struct scan_buffer image;

    bool printed; // Of an object, as the rest are.
    struct triangle_properties defaults;
    ARRAY(struct vec3) points;
    ARRAY(uint32_t) corners;
    ARRAY(struct triangle_properties) looks; // As far as the last triangle that has its own.
    struct placements components;

    bool baked; // Then the next two are set.
    ARRAY(uint32_t) meshes;
    struct vec3 origin;
};

struct document {
    struct builder *builder; // For warnings.
    char *path;
    double unit; // Metres.
    struct resource *by_id;
    ARRAY(struct resource *) resources;
    struct placements build;
};

// Returns NULL on failure.
struct document *document_read(struct import *import, struct package *package, const char *path);
void document_destroy(struct document *document);

// NULL if there is none.
struct resource *document_find(const struct document *document, uint32_t id);

// `property_grey` if the group is MODEL_NONE, and with a warning if there is no such property.
const struct property *document_property(const struct document *document, uint32_t group,
                                         uint32_t index);
