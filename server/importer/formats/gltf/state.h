// What this folder's files share. The first fault is kept in `failed` and the import's error, and
// getters then go on returning harmless values, so that callers need to check only before they
// rely on data.
#pragma once
#include <cJSON.h>

#include "importer/bake/import.h"
#include "importer/formats/gltf/convert.h"
#include "importer/modules/draco.h"

// Our own extension, which keeps what glTF cannot say of a model that a client has converted.
#define GLTF_CONVERTED "LENSCAST_converted"

enum gltf_table {
    GLTF_ACCESSORS,
    GLTF_BUFFERS,
    GLTF_VIEWS,
    GLTF_IMAGES,
    GLTF_LIGHTS,
    GLTF_MATERIALS,
    GLTF_MESHES,
    GLTF_NODES,
    GLTF_SAMPLERS,
    GLTF_SCENES,
    GLTF_SKINS,
    GLTF_TEXTURES,
    GLTF_TABLES
};

// An item of a table, and what has been made of it. Items are converted when they are first used.
struct gltf_item {
    const cJSON *json;
    bool ready;
    bool hidden;                     // A node, by itself or by an ancestor.
    bool opaque_vertices;            // A material ignores the alpha of vertex colours.
    uint32_t index;                  // A material's, node's or skin's, in the model.
    uint32_t uv_sets[MODEL_UV_SETS]; // A material's: the n of each TEXCOORD_n that is baked.
    size_t first_mesh, mesh_count;   // A mesh's place in `gltf.meshes`.
    struct bytes data;               // A buffer's, an image's or a compressed view's.
    char *file_name;                 // Owned. An image's, or a buffer's that is not embedded.
    uint8_t *decoded;                // Owns `data`, if that came from a data URI or was compressed.
    const struct draco_attribute *draco; // An accessor's, while its primitive is read.
};

// Materials that differ only in name often share an atlas, which is then converted once.
struct gltf_conversion {
    struct gltf_layers layers;
    struct model_material material;
};

struct gltf {
    struct import *import;
    const cJSON *root;
    struct bytes binary; // A GLB's own buffer.
    ARRAY(struct gltf_item) tables[GLTF_TABLES];
    struct gltf_item default_material;
    ARRAY(uint32_t) meshes; // The model's, one for each primitive.
    ARRAY(struct gltf_conversion) conversions;
    size_t part_count;
    size_t variant; // The number of the one that the import names, if it does.
    bool failed;
};

// json.c. Every `object` may be NULL.

void gltf_fail(struct gltf *gltf, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Lists the root's tables.
void gltf_index_tables(struct gltf *gltf);

const cJSON *gltf_member(const cJSON *object, const char *key);
const cJSON *gltf_extension(const cJSON *object, const char *name);
const cJSON *gltf_list(struct gltf *gltf, const cJSON *object, const char *key);
const char *gltf_text(const cJSON *object, const char *key); // Empty if it is absent.
double gltf_number(struct gltf *gltf, const cJSON *object, const char *key, double otherwise);
size_t gltf_count(struct gltf *gltf, const cJSON *object, const char *key, size_t otherwise);

// Leaves `values` alone, and returns false, if the key is absent.
bool gltf_numbers(struct gltf *gltf, const cJSON *object, const char *key, double *values,
                  size_t count);

// The item whose index is `number`, or NULL if `number` is NULL or at fault.
struct gltf_item *gltf_item(struct gltf *gltf, enum gltf_table table, const cJSON *number);

// The same for the index under `key`.
struct gltf_item *gltf_follow(struct gltf *gltf, enum gltf_table table, const cJSON *object,
                              const char *key);

// data.c

// An accessor's numbers, for the caller to free(). `items` is NULL if it is absent or at fault.
struct gltf_values {
    void *items;
    size_t count, width; // `width` numbers in each of `count` items.
};

// These read the accessor that `key` names. A `width` of 0 accepts any.
struct gltf_values gltf_floats(struct gltf *gltf, const cJSON *object, const char *key,
                               size_t width);
struct gltf_values gltf_integers(struct gltf *gltf, const cJSON *object, const char *key,
                                 size_t width);

// At NULL if there is a fault. `view` may be NULL, which is one.
struct bytes gltf_view_data(struct gltf *gltf, struct gltf_item *view);

// Either of the two extensions, on a view or a buffer; or NULL.
const cJSON *gltf_meshopt(const cJSON *object);

// At NULL if the image's file is missing.
struct bytes gltf_image_data(struct gltf *gltf, struct gltf_item *image);

// draco.c

// If the primitive is compressed, fills `mesh`, from which its accessors then read.
void gltf_draco_init(struct gltf *gltf, const cJSON *primitive, struct draco_mesh *mesh);
void gltf_draco_finish(struct gltf *gltf, const cJSON *primitive, struct draco_mesh *mesh);

// variants.c

void gltf_choose_variant(struct gltf *gltf);

// NULL for the default material.
struct gltf_item *gltf_material_of(struct gltf *gltf, const cJSON *primitive);

// lights.c

// Adds the node's light, if it has one.
void gltf_add_light(struct gltf *gltf, const struct gltf_item *node);

// material.c

// Makes the primitive's material ready.
const struct gltf_item *gltf_add_material(struct gltf *gltf, const cJSON *primitive);

// mesh.c

// Makes `mesh` ready.
void gltf_add_mesh(struct gltf *gltf, struct gltf_item *mesh);

// scene.c

// Adds all nodes, and the parts of the default scene.
void gltf_add_scene(struct gltf *gltf);

// animation.c

void gltf_add_animations(struct gltf *gltf);
