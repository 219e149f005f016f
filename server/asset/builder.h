// Writes a baked model piece by piece. Whatever is passed in is copied.
#pragma once
#include "asset/model.h"

struct builder;

// One mesh as a file or a client gives it. Every array but `positions` and `triangles` may be NULL.
struct builder_mesh {
    uint32_t material;
    size_t vertex_count, triangle_count, morph_count;
    const float *positions, *normals, *uv[MODEL_UV_SETS], *colors;
    const uint16_t *joints;
    const float *weights, *morph_positions, *morph_normals;
    const uint32_t *triangles;
    bool flat; // Where normals are missing, make them flat rather than smooth between creases.
};

struct builder *builder_create(void);
void builder_destroy(struct builder *builder);

// White, matt, opaque, two-sided, with no textures and identity texture transforms.
struct model_material builder_default_material(void);

uint32_t builder_add_material(struct builder *builder, const struct model_material *material);

// Checks indices and numbers, makes missing normals, and finds the bounds and the facets.
bool builder_add_mesh(struct builder *builder, const struct builder_mesh *mesh, uint32_t *index,
                      struct error *err);

uint32_t builder_add_node(struct builder *builder, uint32_t parent, const struct affine *local);

void builder_add_part(struct builder *builder, const char *name, uint32_t mesh, uint32_t node,
                      uint32_t skin);

// Returns a model that has passed model_check, for the caller to free(), or NULL.
struct model *builder_finish(struct builder *builder, struct error *err);

// All of the above for a model of one mesh with a grey default material, placed by `transform`.
struct model *builder_single_mesh(const struct builder_mesh *mesh, const struct affine *transform,
                                  struct error *err);
