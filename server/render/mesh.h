// A mesh in the driver's buffers. Its vertices are laid out so that triangle n ends on vertex n,
// which lets a pixel name its triangle without a geometry shader.
#pragma once
#include "asset/model.h"
#include "base/box.h"
#include "render/attributes.h"

enum { MESH_STYLES = 16 };

struct mesh {
    const struct model *model;
    const struct model_mesh *source;
    const struct model_material *material;
    const struct model_texture *texture; // Of its base colour; NULL if it has none.
    float centre[3];
    struct vec3 half; // Around `centre`, it holds the mesh.

    // These are 0 until it is uploaded.
    struct vec3 longest_edge; // Along each axis.
    unsigned vertex_buffer, color_buffer, index_buffer;
    uint32_t *indices; // The same as in the buffer.

    // For batches.c: the latest batch in each style, if `batch_stamp` is the present one.
    uint64_t batch_stamp;
    uint32_t batches[MESH_STYLES];
};

void mesh_init(struct mesh *mesh, const struct model *model, const struct model_mesh *source);
void mesh_upload(struct mesh *mesh);
void mesh_finish(struct mesh *mesh);

// One of the model's vertices, without a face.
struct vertex mesh_vertex(const struct mesh *mesh, size_t index);
uint32_t mesh_face(const struct mesh *mesh, size_t triangle);
