// Meshes. Each primitive becomes one mesh of the model.
#include <stdio.h>
#include <string.h>

#include "importer/bake/polygon.h"
#include "importer/formats/gltf/state.h"

enum mode { TRIANGLES = 4, STRIP, FAN };

struct primitive {
    struct gltf *gltf;
    const cJSON *json, *attributes;
    struct builder_mesh mesh;
    ARRAY(void *) blocks; // What `mesh` points to.
};

static void *keep(struct primitive *primitive, void *block)
{
    ARRAY_PUSH(primitive->blocks, block);
    return block;
}

// Returns the items, if there is one for each vertex.
static void *per_vertex(struct primitive *primitive, struct gltf_values values, const char *key)
{
    keep(primitive, values.items);
    if (values.items && values.count != primitive->mesh.vertex_count) {
        gltf_fail(primitive->gltf, "%s has %zu items for %zu vertices", key, values.count,
                  primitive->mesh.vertex_count);
        return NULL;
    }
    return values.items;
}

static float *read_floats(struct primitive *primitive, const cJSON *object, const char *key,
                          size_t width)
{
    return per_vertex(primitive, gltf_floats(primitive->gltf, object, key, width), key);
}

static void read_triangles(struct primitive *primitive, size_t mode)
{
    struct gltf_values given = gltf_integers(primitive->gltf, primitive->json, "indices", 1);
    const uint32_t *indices = keep(primitive, given.items);
    size_t count = indices ? given.count : primitive->mesh.vertex_count;
    if (mode == TRIANGLES && count % 3 != 0) {
        gltf_fail(primitive->gltf, "%zu corners do not make whole triangles", count);
        return;
    }
    size_t triangle_count = mode == TRIANGLES ? count / 3 : MAX(count, 2) - 2;
    uint32_t *out = keep(primitive, memory_zeroed(triangle_count, sizeof(uint32_t[3])));
    primitive->mesh.triangles = out;
    primitive->mesh.triangle_count = triangle_count;
    for (size_t i = 0; i < triangle_count; i++) {
        const size_t places[][3] = {
            {3 * i, 3 * i + 1, 3 * i + 2}, {i, i + 1 + i % 2, i + 2 - i % 2}, {i + 1, i + 2, 0}};
        for (size_t corner = 0; corner < 3; corner++) {
            size_t place = places[mode - TRIANGLES][corner];
            *out++ = indices ? indices[place] : place;
        }
    }
}

static void read_polygons(struct primitive *primitive, const cJSON *source)
{
    struct gltf *gltf = primitive->gltf;
    struct builder_mesh *mesh = &primitive->mesh;
    struct gltf_values corners = gltf_integers(gltf, primitive->json, "indices", 1);
    struct gltf_values polygons = gltf_integers(gltf, source, "cornerCounts", 1);
    const uint32_t *indices = keep(primitive, corners.items);
    const uint32_t *counts = keep(primitive, polygons.items);
    uint32_t *out = keep(primitive, memory_zeroed(corners.count, sizeof(uint32_t[3])));
    mesh->triangles = out;
    mesh->flat = false;
    for (size_t i = 0; i < corners.count && !gltf->failed; i++) {
        if (indices[i] >= mesh->vertex_count) {
            gltf_fail(gltf, "a face has vertex %u of %zu", indices[i], mesh->vertex_count);
        }
    }
    for (size_t i = 0, left = corners.count; i < polygons.count && !gltf->failed; i++) {
        if (counts[i] < 3 || counts[i] > left) {
            gltf_fail(gltf, "a face cannot have %u corners", counts[i]);
            return;
        }
        polygon_triangulate(mesh->positions, indices, counts[i], out);
        for (const uint32_t *end = out + 3 * (size_t)(counts[i] - 2); out < end; out++) {
            *out = indices[*out];
        }
        mesh->triangle_count += counts[i] - 2;
        indices += counts[i];
        left -= counts[i];
    }
}

static void read_colors(struct primitive *primitive, bool opaque)
{
    struct gltf_values values = gltf_floats(primitive->gltf, primitive->attributes, "COLOR_0", 0);
    const float *given = per_vertex(primitive, values, "COLOR_0");
    if (!given) {
        return;
    }
    if (values.width != 3 && values.width != 4) {
        gltf_fail(primitive->gltf, "COLOR_0 must be a VEC3 or a VEC4");
        return;
    }
    float *colors = keep(primitive, memory_resize(NULL, values.count, sizeof(float[4])));
    for (size_t i = 0; i < values.count; i++) {
        colors[4 * i + 3] = 1;
        memcpy(&colors[4 * i], &given[values.width * i],
               (opaque ? 3 : values.width) * sizeof *given);
    }
    primitive->mesh.colors = colors;
}

// Puts a joint in the place of the vertex's lightest, if it is heavier.
static void offer_joint(uint16_t joints[4], float weights[4], uint32_t joint, float weight)
{
    size_t lightest = 0;
    for (size_t i = 1; i < 4; i++) {
        lightest = weights[i] < weights[lightest] ? i : lightest;
    }
    if (!(weight <= weights[lightest])) { // NaN gets through, to be reported.
        joints[lightest] = MIN(joint, UINT16_MAX);
        weights[lightest] = weight;
    }
}

static void read_joints(struct primitive *primitive)
{
    uint16_t *joints = NULL;
    float *weights = NULL;
    size_t count = primitive->mesh.vertex_count;
    for (unsigned set = 0;; set++) {
        char key[32];
        snprintf(key, sizeof key, "JOINTS_%u", set);
        const uint32_t *given = per_vertex(
            primitive, gltf_integers(primitive->gltf, primitive->attributes, key, 4), key);
        snprintf(key, sizeof key, "WEIGHTS_%u", set);
        const float *given_weights = read_floats(primitive, primitive->attributes, key, 4);
        if (!given || !given_weights) {
            break;
        }
        if (!joints) {
            joints = keep(primitive, memory_zeroed(count, sizeof(uint16_t[4])));
            weights = keep(primitive, memory_zeroed(count, sizeof(float[4])));
        }
        for (size_t i = 0; i < 4 * count; i++) {
            offer_joint(&joints[i - i % 4], &weights[i - i % 4], given[i], given_weights[i]);
        }
    }
    primitive->mesh.joints = joints;
    primitive->mesh.weights = weights;
}

// Returns the offsets of all targets, or NULL if none has any and they are not `required`.
static float *read_morphs(struct primitive *primitive, const cJSON *targets, const char *key,
                          bool required)
{
    size_t floats = 3 * primitive->mesh.vertex_count, done = 0;
    const cJSON *target;
    cJSON_ArrayForEach (target, targets) {
        required |= gltf_member(target, key) != NULL;
    }
    if (!required) {
        return NULL;
    }
    float *all = keep(primitive, memory_zeroed(primitive->mesh.morph_count, floats * sizeof *all));
    cJSON_ArrayForEach (target, targets) {
        const float *offsets = read_floats(primitive, target, key, 3);
        if (offsets) {
            memcpy(all + done, offsets, floats * sizeof *all);
        }
        done += floats;
    }
    return all;
}

static void read_attributes(struct primitive *primitive)
{
    struct builder_mesh *mesh = &primitive->mesh;
    const struct gltf_item *material = gltf_add_material(primitive->gltf, primitive->json);
    mesh->material = material->index;
    mesh->normals = read_floats(primitive, primitive->attributes, "NORMAL", 3);
    for (size_t set = 0; set < MODEL_UV_SETS; set++) {
        char key[32];
        snprintf(key, sizeof key, "TEXCOORD_%u", material->uv_sets[set]);
        mesh->uv[set] = read_floats(primitive, primitive->attributes, key, 2);
    }
    read_colors(primitive, material->opaque_vertices);
    read_joints(primitive);

    const cJSON *targets = gltf_list(primitive->gltf, primitive->json, "targets");
    mesh->morph_count = cJSON_GetArraySize(targets);
    mesh->morph_positions = read_morphs(primitive, targets, "POSITION", mesh->morph_count > 0);
    mesh->morph_normals = mesh->normals ? read_morphs(primitive, targets, "NORMAL", false) : NULL;
}

static void add_primitive(struct gltf *gltf, const cJSON *json)
{
    struct import *import = gltf->import;
    struct primitive primitive = {.gltf = gltf,
                                  .json = json,
                                  .attributes = gltf_member(json, "attributes"),
                                  .mesh = {.flat = true}};
    size_t mode = gltf_count(gltf, json, "mode", TRIANGLES);
    if (mode > FAN) {
        gltf_fail(gltf, "a primitive's 'mode' cannot be %zu", mode);
        return;
    }
    if (mode < TRIANGLES || !gltf_member(primitive.attributes, "POSITION")) {
        builder_warn(import->builder,
                     "points, lines and primitives without positions are left out");
        return;
    }
    struct draco_mesh draco;
    gltf_draco_init(gltf, json, &draco);
    struct gltf_values positions = gltf_floats(gltf, primitive.attributes, "POSITION", 3);
    primitive.mesh.positions = keep(&primitive, positions.items);
    primitive.mesh.vertex_count = positions.count;
    const cJSON *source = gltf_extension(json, GLTF_CONVERTED);
    if (source) {
        read_polygons(&primitive, source);
    } else if (draco.triangles) {
        primitive.mesh.triangles = draco.triangles;
        primitive.mesh.triangle_count = draco.triangle_count;
    } else {
        read_triangles(&primitive, mode);
    }
    read_attributes(&primitive);

    uint32_t index;
    if (!gltf->failed && primitive.mesh.triangle_count > 0) {
        gltf->failed = !builder_add_mesh(import->builder, &primitive.mesh, &index, import->err);
        if (!gltf->failed) {
            ARRAY_PUSH(gltf->meshes, index);
        }
    }
    ARRAY_EACH (primitive.blocks, block) {
        free(*block);
    }
    free(primitive.blocks.items);
    gltf_draco_finish(gltf, json, &draco);
}

void gltf_add_mesh(struct gltf *gltf, struct gltf_item *mesh)
{
    if (mesh->ready || gltf->failed) {
        return;
    }
    mesh->ready = true;
    mesh->first_mesh = gltf->meshes.count;
    const cJSON *primitives = gltf_list(gltf, mesh->json, "primitives");
    if (!primitives) {
        gltf_fail(gltf, "it has no 'primitives'");
    }
    for (const cJSON *json = primitives ? primitives->child : NULL; json && !gltf->failed;
         json = json->next) {
        add_primitive(gltf, json);
    }
    mesh->mesh_count = gltf->meshes.count - mesh->first_mesh;
    if (gltf->failed) {
        error_prefix(gltf->import->err, "meshes[%td]", mesh - gltf->tables[GLTF_MESHES].items);
    }
}
