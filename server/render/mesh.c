#include "render/mesh.h"

#include <GLES3/gl31.h>
#include <string.h>

#include "proto/limits.h"

#define NO_SLOT UINT32_MAX

_Static_assert(LIMIT_MODEL_TRIANGLES - 1 <= UINT32_MAX >> FACE_NUMBER_SHIFT &&
                   (int)MODEL_MAX_FACETS <= (int)FACE_FACET,
               "a face must fit its bits");

void mesh_init(struct mesh *mesh, const struct model *model, const struct model_mesh *source)
{
    const struct model_material *materials = model_items(model, model->materials);
    *mesh =
        (struct mesh){.model = model, .source = source, .material = &materials[source->material]};
    const struct model_texture *texture = &mesh->material->textures[MODEL_SLOT_COLOR];
    mesh->texture = texture->image != MODEL_NONE ? texture : NULL;
    double half[3];
    for (int i = 0; i < 3; i++) {
        mesh->centre[i] = (float)(((double)source->low[i] + source->high[i]) / 2);
        half[i] = fmax((double)source->high[i] - mesh->centre[i],
                       (double)mesh->centre[i] - source->low[i]);
    }
    mesh->half = vec3_from_doubles(half);
}

// Fills mesh->indices, and returns for each slot the vertex of the model that it copies.
static uint32_t *assign_slots(struct mesh *mesh, size_t *slot_count)
{
    const uint32_t *triangles = model_items(mesh->model, mesh->source->triangles);
    size_t triangle_count = mesh->source->triangles.count;
    size_t vertex_count = mesh->source->positions.count;
    uint32_t *slots = memory_resize(NULL, vertex_count, sizeof *slots);
    uint32_t *vertices = memory_resize(NULL, triangle_count + vertex_count, sizeof *vertices);
    uint32_t *indices = mesh->indices = memory_resize(NULL, 3 * triangle_count, sizeof *indices);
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

uint32_t mesh_face(const struct mesh *mesh, size_t triangle)
{
    const struct model_mesh *source = mesh->source;
    const uint32_t *corners = (const uint32_t *)model_items(mesh->model, source->triangles);
    const float *positions = model_items(mesh->model, source->positions);
    const float *normals = model_items(mesh->model, source->normals);
    const uint8_t *facets = model_items(mesh->model, source->triangle_facets);
    struct vec3 p[3], normal = {0};
    for (size_t i = 0; i < 3; i++) {
        size_t vertex = corners[3 * triangle + i];
        p[i] = vec3_from_floats(&positions[3 * vertex]);
        normal = vec3_add(normal, vec3_from_floats(&normals[3 * vertex]));
    }
    bool inverted = vec3_dot(vec3_cross(vec3_sub(p[1], p[0]), vec3_sub(p[2], p[0])), normal) < 0;
    uint32_t facet = source->triangle_facets.count > 0 ? facets[triangle] : MODEL_NO_FACET;
    return (uint32_t)triangle << FACE_NUMBER_SHIFT | (inverted ? FACE_INVERTED : 0) |
           MIN(facet, FACE_FACET);
}

struct vertex mesh_vertex(const struct mesh *mesh, size_t index)
{
    const struct model_mesh *source = mesh->source;
    const float *positions = model_items(mesh->model, source->positions);
    const float *normals = model_items(mesh->model, source->normals);
    struct vertex vertex = {0};
    for (size_t i = 0; i < 3; i++) {
        vertex.position[i] = positions[3 * index + i];
        vertex.normal[i] = normals[3 * index + i];
    }
    if (mesh->texture && source->uv[mesh->texture->uv_set].count > 0) {
        const float *uv = model_items(mesh->model, source->uv[mesh->texture->uv_set]);
        for (int i = 0; i < 2; i++) {
            const float *row = mesh->texture->transform[i];
            vertex.uv[i] = row[0] * uv[2 * index] + row[1] * uv[2 * index + 1] + row[2];
        }
    }
    return vertex;
}

static GLuint make_buffer(GLenum target, const void *data, size_t size)
{
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBuffer(target, buffer);
    glBufferData(target, (GLsizeiptr)size, data, GL_STATIC_DRAW);
    return buffer;
}

static struct vec3 longest_edge(const struct mesh *mesh)
{
    const uint32_t *corners = model_items(mesh->model, mesh->source->triangles);
    const float(*positions)[3] = model_items(mesh->model, mesh->source->positions);
    float longest[3] = {0};
    for (size_t t = 0; t < mesh->source->triangles.count; t++, corners += 3) {
        for (int axis = 0; axis < 3; axis++) {
            float a = positions[corners[0]][axis], b = positions[corners[1]][axis];
            float c = positions[corners[2]][axis];
            longest[axis] = MAX(longest[axis], MAX(a, MAX(b, c)) - MIN(a, MIN(b, c)));
        }
    }
    return vec3_from_floats(longest);
}

void mesh_upload(struct mesh *mesh)
{
    mesh->longest_edge = longest_edge(mesh);
    const struct model_mesh *source = mesh->source;
    size_t count;
    uint32_t *originals = assign_slots(mesh, &count);
    mesh->index_buffer = make_buffer(GL_ELEMENT_ARRAY_BUFFER, mesh->indices,
                                     3 * source->triangles.count * sizeof *mesh->indices);

    struct vertex *vertices = memory_resize(NULL, count, sizeof *vertices);
    for (size_t slot = 0; slot < count; slot++) {
        vertices[slot] = mesh_vertex(mesh, originals[slot]);
        vertices[slot].face = slot < source->triangles.count ? mesh_face(mesh, slot) : FACE_FACET;
    }
    mesh->vertex_buffer = make_buffer(GL_ARRAY_BUFFER, vertices, count * sizeof *vertices);
    free(vertices);

    if (source->colors.count > 0) {
        const float(*given)[4] = model_items(mesh->model, source->colors);
        float(*colors)[4] = memory_resize(NULL, count, sizeof *colors);
        for (size_t slot = 0; slot < count; slot++) {
            memcpy(colors[slot], given[originals[slot]], sizeof *colors);
        }
        mesh->color_buffer = make_buffer(GL_ARRAY_BUFFER, colors, count * sizeof *colors);
        free(colors);
    }
    free(originals);
}

void mesh_finish(struct mesh *mesh)
{
    glDeleteBuffers(3, (GLuint[]){mesh->vertex_buffer, mesh->color_buffer, mesh->index_buffer});
    free(mesh->indices);
}
