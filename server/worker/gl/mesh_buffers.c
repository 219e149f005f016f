#include "worker/gl/mesh_buffers.h"

#include <string.h>

#include "proto/limits.h"

#define NO_SLOT UINT32_MAX

_Static_assert(LIMIT_MODEL_TRIANGLES - 1 <= UINT32_MAX >> FACE_NUMBER_SHIFT,
               "a face must fit its bits");

// Fills the indices, and returns for each slot the vertex of the model that it copies.
static uint32_t *assign_slots(const struct mesh *mesh, struct mesh_buffers *buffers,
                              size_t *slot_count)
{
    const uint32_t *triangles = mesh->shape.triangles;
    size_t triangle_count = mesh->shape.triangle_count;
    size_t vertex_count = mesh->shape.vertex_count;
    uint32_t *slots = memory_resize(NULL, vertex_count, sizeof *slots);
    uint32_t *vertices = memory_resize(NULL, triangle_count + vertex_count, sizeof *vertices);
    uint32_t *indices = buffers->indices = memory_resize(NULL, 3 * triangle_count, sizeof *indices);
    memset(slots, 0xff, vertex_count * sizeof *slots);

    // A triangle is turned so as to end on a vertex that has no slot yet, if it has one.
    for (size_t t = 0; t < triangle_count; t++) {
        const uint32_t *corners = &triangles[3 * t];
        int last = slots[corners[0]] == NO_SLOT ? 0 : slots[corners[1]] == NO_SLOT ? 1 : 2;
        vertices[t] = corners[last];
        slots[corners[last]] = MIN(slots[corners[last]], (uint32_t)t);
        indices[3 * t] = corners[(last + 1) % 3];
        indices[3 * t + 1] = corners[(last + 2) % 3];
        indices[3 * t + 2] = (uint32_t)t;
    }
    *slot_count = triangle_count;
    for (size_t i = 0; i < 3 * triangle_count; i += i % 3 == 0 ? 1 : 2) {
        uint32_t vertex = indices[i];
        if (slots[vertex] == NO_SLOT) {
            slots[vertex] = (uint32_t)*slot_count;
            vertices[(*slot_count)++] = vertex;
        }
        indices[i] = slots[vertex];
    }
    free(slots);
    return vertices;
}

struct face mesh_face(const struct mesh *mesh, size_t triangle)
{
    const struct mesh_shape *shape = &mesh->shape;
    struct vec3 p[3], sum = {0};
    for (size_t i = 0; i < 3; i++) {
        size_t vertex = shape->triangles[3 * triangle + i];
        p[i] = vec3_from_floats(&shape->positions[3 * vertex]);
        sum = vec3_add(sum, vec3_from_floats(&shape->normals[3 * vertex]));
    }
    struct vec3 own = vec3_unit(vec3_cross(vec3_sub(p[1], p[0]), vec3_sub(p[2], p[0])));
    return (struct face){.bits = (uint32_t)triangle << FACE_NUMBER_SHIFT |
                                 (vec3_dot(own, sum) < 0 ? FACE_INVERTED : 0),
                         .normal = {(float)own.x, (float)own.y, (float)own.z}};
}

struct vertex mesh_vertex(const struct mesh *mesh, size_t index)
{
    const struct mesh_shape *shape = &mesh->shape;
    struct vertex vertex = {0};
    memcpy(vertex.position, &shape->positions[3 * index], sizeof vertex.position);
    memcpy(vertex.normal, &shape->normals[3 * index], sizeof vertex.normal);
    if (shape->uv[0]) {
        memcpy(vertex.uv, &shape->uv[0][2 * index], sizeof vertex.uv);
    }
    return vertex;
}

struct vertex_extras mesh_extras(const struct mesh *mesh, size_t index)
{
    const struct mesh_shape *shape = &mesh->shape;
    struct vertex_extras extras = {0};
    if (shape->colors) {
        memcpy(extras.color, &shape->colors[4 * index], sizeof extras.color);
    }
    if (shape->uv[1]) {
        memcpy(extras.second_uv, &shape->uv[1][2 * index], sizeof extras.second_uv);
    }
    return extras;
}

static struct vec3 longest_edge(const struct mesh *mesh)
{
    const uint32_t *corners = mesh->shape.triangles;
    const float(*positions)[3] = (const void *)mesh->shape.positions;
    float longest[3] = {0};
    for (size_t t = 0; t < mesh->shape.triangle_count; t++, corners += 3) {
        for (int axis = 0; axis < 3; axis++) {
            float a = positions[corners[0]][axis], b = positions[corners[1]][axis];
            float c = positions[corners[2]][axis];
            longest[axis] = MAX(longest[axis], MAX(a, MAX(b, c)) - MIN(a, MIN(b, c)));
        }
    }
    return vec3_from_floats(longest);
}

static void destroy(struct backend_data *data)
{
    struct mesh_buffers *buffers = (struct mesh_buffers *)data;
    slabs_give(&buffers->part);
    free(buffers->indices);
    free(buffers);
}

void mesh_buffers_upload(struct mesh *mesh, slab_list *slabs, bool software)
{
    struct mesh_buffers *buffers = memory_zeroed(1, sizeof *buffers);
    mesh->uploaded = &buffers->data;
    buffers->data.destroy = destroy;
    buffers->longest_edge = longest_edge(mesh);
    size_t count;
    uint32_t *originals = assign_slots(mesh, buffers, &count);
    const size_t vertex_bytes = count * sizeof(struct vertex);
    const size_t extras_bytes =
        mesh->shape.colors || mesh->shape.uv[1] ? count * sizeof(struct vertex_extras) : 0;
    const size_t index_bytes = 3 * mesh->shape.triangle_count * sizeof *buffers->indices;
    const struct slab_part part = buffers->part =
        slabs_take(slabs, vertex_bytes + extras_bytes + index_bytes, !mesh->owned);
    buffers->index_offset = part.offset + vertex_bytes + extras_bytes;
    buffers->extras_offset = extras_bytes > 0 ? part.offset + vertex_bytes : 0;

    struct vertex *vertices = memory_resize(NULL, part.bytes, 1);
    struct vertex_extras *extras = (void *)(vertices + count);
    for (size_t slot = 0; slot < count; slot++) {
        vertices[slot] = mesh_vertex(mesh, originals[slot]);
        if (slot < mesh->shape.triangle_count) {
            vertices[slot].face = mesh_face(mesh, slot);
        }
        if (extras_bytes > 0) {
            extras[slot] = mesh_extras(mesh, originals[slot]);
        }
    }
    memcpy((char *)extras + extras_bytes, buffers->indices, index_bytes);
    slabs_write(&part, vertices, vertex_bytes + extras_bytes + index_bytes);
    free(vertices);
    free(originals);
    buffers->data.bytes = index_bytes + (software ? part.bytes : 0);
}
