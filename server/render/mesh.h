// A mesh in the driver's buffers. Its vertices are laid out so that triangle n ends on vertex n,
// which lets a pixel name its triangle without a geometry shader.
#pragma once
#include "asset/model.h"
#include "base/box.h"
#include "render/attributes.h"

// As in struct model_mesh. What is absent is NULL.
struct mesh_shape {
    size_t vertex_count, triangle_count, facet_count;
    const float *positions, *normals, *uv[MODEL_UV_SETS], *colors;
    const uint32_t *triangles;
    const struct model_facet *facets;
    const uint8_t *triangle_facets;
};

struct mesh {
    struct mesh_shape shape;
    const struct model_material *material;
    float *owned; // The arrays of a mesh that was made for one instant; otherwise NULL.
    float centre[3];
    struct vec3 half; // Around `centre`, it holds the mesh.

    // These are 0 until it is uploaded.
    struct vec3 longest_edge; // Along each axis.
    bool faceted;             // Every normal is that of its triangle.
    unsigned vertex_buffer, extras_buffer, index_buffer;
    uint32_t *indices; // The same as in the buffer.
};

void mesh_init(struct mesh *mesh, const struct model *model, const struct model_mesh *source);

// Finds the bounds of a mesh that is not a model's.
void mesh_measure(struct mesh *mesh);

void mesh_upload(struct mesh *mesh);
void mesh_finish(struct mesh *mesh);

// One of the shape's vertices, without a face.
struct vertex mesh_vertex(const struct mesh *mesh, size_t index);
struct vertex_extras mesh_extras(const struct mesh *mesh, size_t index);
uint32_t mesh_face(const struct mesh *mesh, size_t triangle);
