// Checks a mesh that came from outside, completes it and stores it.
#include <string.h>

#include "common/model/builder_state.h"
#include "common/model/kd_order.h"
#include "common/model/normals.h"
#include "common/model/weld.h"
#include "proto/limits.h"

// The vertices that are stored, in terms of those that were given.
struct vertices {
    size_t count;
    uint32_t *sources;
};

static bool check_finite(const float *values, size_t width, size_t vertex_count, size_t copies,
                         const char *what, struct error *err)
{
    for (size_t i = 0; values && i < width * vertex_count * copies; i++) {
        if (!isfinite(values[i])) {
            return error_fail(err, ERROR_BAD_MODEL, "vertex %zu has a %s that is not finite (%g)",
                              i / width % vertex_count, what, values[i]);
        }
    }
    return true;
}

static bool check_mesh(const struct builder *builder, const struct builder_mesh *mesh,
                       struct error *err)
{
    size_t count = mesh->vertex_count;
    if (mesh->triangle_count == 0) {
        return error_fail(err, ERROR_BAD_MODEL, "the mesh has no triangles");
    }
    if (mesh->triangle_count > LIMIT_MODEL_TRIANGLES - builder->triangle_count ||
        count > 3 * (size_t)LIMIT_MODEL_TRIANGLES) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED,
                          "a model may have %d triangles, and three times as many vertices",
                          LIMIT_MODEL_TRIANGLES);
    }
    for (size_t i = 0; i < 3 * mesh->triangle_count; i++) {
        if (mesh->triangles[i] >= count) {
            return error_fail(err, ERROR_BAD_MODEL,
                              "face %zu names vertex %u, but there are only %zu vertices", i / 3,
                              mesh->triangles[i], count);
        }
    }
    return check_finite(mesh->positions, 3, count, 1, "position", err) &&
           check_finite(mesh->uv[0], 2, count, 1, "texture coordinate", err) &&
           check_finite(mesh->uv[1], 2, count, 1, "texture coordinate", err) &&
           check_finite(mesh->colors, 4, count, 1, "colour", err) &&
           check_finite(mesh->weights, 4, count, 1, "joint weight", err) &&
           check_finite(mesh->morph_positions, 3, count, mesh->morph_count, "morph target", err) &&
           check_finite(mesh->morph_normals, 3, count, mesh->morph_count, "morph normal", err);
}

// Writes the given normal at unit length, or returns false if there is none that can be used.
static bool given_normal(const struct builder_mesh *mesh, size_t vertex, float normal[3])
{
    if (!mesh->normals) {
        return false;
    }
    const float *given = &mesh->normals[3 * vertex];
    double length = vec3_length(vec3_from_floats(given));
    if (length == 0 || !isfinite(length)) {
        return false;
    }
    for (size_t i = 0; i < 3; i++) {
        normal[i] = (float)(given[i] / length);
    }
    return true;
}

static bool has_all_normals(const struct builder_mesh *mesh)
{
    float normal[3];
    for (size_t vertex = 0; vertex < mesh->vertex_count; vertex++) {
        if (!given_normal(mesh, vertex, normal)) {
            return false;
        }
    }
    return true;
}

// Stores normals and triangles, with the vertices in the order of their first use.
static struct vertices keep_vertices(struct builder *builder, const struct builder_mesh *mesh,
                                     struct model_mesh *out)
{
    struct vertices kept = {.sources = memory_zeroed(mesh->vertex_count, sizeof(uint32_t))};
    uint32_t *numbers = memory_zeroed(mesh->vertex_count, sizeof *numbers);
    memset(numbers, 0xff, mesh->vertex_count * sizeof *numbers);
    for (size_t i = 0; i < 3 * mesh->triangle_count; i++) {
        uint32_t vertex = mesh->triangles[i];
        if (numbers[vertex] == UINT32_MAX) {
            numbers[vertex] = kept.count;
            kept.sources[kept.count++] = vertex;
        }
    }
    weld_gather(
        builder_reserve(builder, mesh->triangle_count, sizeof(uint32_t[3]), &out->triangles),
        numbers, sizeof *numbers, mesh->triangles, 3 * mesh->triangle_count);
    free(numbers);

    float *normals = builder_reserve(builder, kept.count, sizeof(float[3]), &out->normals);
    for (size_t i = 0; i < kept.count; i++) {
        given_normal(mesh, kept.sources[i], &normals[3 * i]);
    }
    return kept;
}

// Normals of no length, as collapsed triangles have, point up.
static void make_unit(float *normals, size_t count)
{
    for (float *n = normals; n < normals + 3 * count; n += 3) {
        float square = n[0] * n[0] + n[1] * n[1] + n[2] * n[2];
        bool usable = isnormal(square);
        float scale = usable ? 1 / sqrtf(square) : 0;
        n[0] *= scale;
        n[1] *= scale;
        n[2] = usable ? n[2] * scale : 1;
    }
}

// Stores normals and triangles, with the vertices as they were given.
static struct vertices number_vertices(struct builder *builder, const struct builder_mesh *mesh,
                                       struct model_mesh *out)
{
    struct vertices all = {mesh->vertex_count, memory_zeroed(mesh->vertex_count, sizeof(uint32_t))};
    for (uint32_t i = 0; i < all.count; i++) {
        all.sources[i] = i;
    }
    out->triangles =
        builder_store(builder, mesh->triangles, mesh->triangle_count, sizeof(uint32_t[3]));
    float *normals = builder_reserve(builder, all.count, sizeof(float[3]), &out->normals);
    make_unit(memcpy(normals, mesh->normals, all.count * sizeof(float[3])), all.count);
    return all;
}

// Stores normals and triangles, with a copy of each vertex for each normal that it needs.
static struct vertices split_vertices(struct builder *builder, const struct builder_mesh *mesh,
                                      struct model_mesh *out)
{
    size_t corner_count = 3 * mesh->triangle_count;
    float *normals = normals_for_corners(mesh);
    for (size_t corner = 0; corner < corner_count; corner++) {
        given_normal(mesh, mesh->triangles[corner], &normals[3 * corner]);
    }
    struct weld_column columns[] = {{mesh->triangles, sizeof(uint32_t)},
                                    {normals, sizeof(float[3])}};
    struct weld weld = weld_records(columns, COUNT_OF(columns), corner_count);
    out->triangles =
        builder_store(builder, weld.numbers, mesh->triangle_count, sizeof(uint32_t[3]));
    weld_gather(builder_reserve(builder, weld.count, sizeof(float[3]), &out->normals), normals,
                sizeof(float[3]), weld.firsts, weld.count);

    struct vertices split = {.count = weld.count,
                             .sources = memory_zeroed(weld.count, sizeof(uint32_t))};
    weld_gather(split.sources, mesh->triangles, sizeof(uint32_t), weld.firsts, weld.count);
    weld_finish(&weld);
    free(normals);
    return split;
}

static struct model_span store_attribute(struct builder *builder, const void *items, size_t size,
                                         struct vertices vertices)
{
    struct model_span span = {0};
    if (items) {
        weld_gather(builder_reserve(builder, vertices.count, size, &span), items, size,
                    vertices.sources, vertices.count);
    }
    return span;
}

static struct model_span store_morphs(struct builder *builder, const struct builder_mesh *mesh,
                                      const float *offsets, struct vertices vertices)
{
    struct model_span span = {0};
    if (offsets) {
        float *out =
            builder_reserve(builder, mesh->morph_count * vertices.count, sizeof(float[3]), &span);
        for (size_t target = 0; target < mesh->morph_count; target++) {
            weld_gather(out + 3 * target * vertices.count,
                        offsets + 3 * target * mesh->vertex_count, sizeof(float[3]),
                        vertices.sources, vertices.count);
        }
    }
    return span;
}

// Makes each vertex's weights sum to 1. Exporters leave rubbish in joints of no weight.
static struct builder_rig balance_weights(uint16_t *joints, float *weights, size_t vertex_count)
{
    struct builder_rig rig = {0};
    for (size_t first = 0; first < 4 * vertex_count; first += 4) {
        double sum = 0;
        for (size_t i = first; i < first + 4; i++) {
            sum += MAX(weights[i], 0);
        }
        for (size_t i = first; i < first + 4; i++) {
            joints[i] = weights[i] > 0 ? joints[i] : 0;
            weights[i] = sum > 0 ? (float)(MAX(weights[i], 0) / sum) : (float)(i == first);
            rig.joints_needed = MAX(rig.joints_needed, joints[i] + 1u);
        }
    }
    double *loads = memory_zeroed(rig.joints_needed, sizeof *loads);
    for (size_t i = 0; i < 4 * vertex_count; i++) {
        loads[joints[i]] += weights[i];
        if (loads[joints[i]] > loads[rig.heaviest_joint]) {
            rig.heaviest_joint = joints[i];
        }
    }
    free(loads);
    return rig;
}

static void find_bounds(const float *positions, size_t count, struct model_mesh *out)
{
    memcpy(out->low, positions, sizeof out->low);
    memcpy(out->high, positions, sizeof out->high);
    for (const float *position = positions; position < positions + 3 * count; position += 3) {
        for (size_t axis = 0; axis < 3; axis++) {
            out->low[axis] = MIN(out->low[axis], position[axis]);
            out->high[axis] = MAX(out->high[axis], position[axis]);
        }
    }
}

// A small mesh keeps its order, in which a GPU blends it.
static uint32_t *sort_by_place(const struct builder_mesh *mesh)
{
    enum { FEWEST_TRIANGLES = 1024 };
    return mesh->triangle_count < FEWEST_TRIANGLES
               ? memory_copy(mesh->triangles, mesh->triangle_count * sizeof(uint32_t[3]))
               : kd_order(mesh->triangles, mesh->triangle_count, mesh->positions);
}

static void warn_if_coarse(struct builder *builder, const struct model_mesh *mesh)
{
    double reach = 0, extent = 0;
    for (int axis = 0; axis < 3; axis++) {
        reach = fmax(reach, fmaxf(fabsf(mesh->low[axis]), fabsf(mesh->high[axis])));
        extent = fmax(extent, (double)mesh->high[axis] - mesh->low[axis]);
    }
    if (reach > 1e4 && reach > 100 * extent) {
        builder_warn(builder, "its vertices lie far from its origin, where single precision rounds "
                              "them coarsely; move them near the origin and place it with "
                              "'position', or give float64 arrays as 'mesh'");
    }
}

static void store_mesh(struct builder *builder, const struct builder_mesh *mesh)
{
    struct model_mesh out = {.material = mesh->material};
    struct vertices vertices = mesh->numbered          ? number_vertices(builder, mesh, &out)
                               : has_all_normals(mesh) ? keep_vertices(builder, mesh, &out)
                                                       : split_vertices(builder, mesh, &out);
    out.positions = store_attribute(builder, mesh->positions, sizeof(float[3]), vertices);
    for (size_t set = 0; set < MODEL_UV_SETS; set++) {
        out.uv[set] = store_attribute(builder, mesh->uv[set], sizeof(float[2]), vertices);
    }
    out.colors = store_attribute(builder, mesh->colors, sizeof(float[4]), vertices);
    if (mesh->morph_positions) {
        out.morph_count = mesh->morph_count;
        out.morph_positions = store_morphs(builder, mesh, mesh->morph_positions, vertices);
        out.morph_normals = store_morphs(builder, mesh, mesh->morph_normals, vertices);
    }
    struct builder_rig rig = {0};
    if (mesh->joints && mesh->weights) {
        out.joints = store_attribute(builder, mesh->joints, sizeof(uint16_t[4]), vertices);
        out.weights = store_attribute(builder, mesh->weights, sizeof(float[4]), vertices);
        rig = balance_weights((void *)(builder->block.items + out.joints.offset),
                              (void *)(builder->block.items + out.weights.offset), vertices.count);
    }
    free(vertices.sources);
    find_bounds((const void *)(builder->block.items + out.positions.offset), vertices.count, &out);
    if (!mesh->derived) {
        warn_if_coarse(builder, &out);
    }

    builder->triangle_count += mesh->triangle_count;
    ARRAY_PUSH(builder->meshes, out);
    ARRAY_PUSH(builder->rigs, rig);
}

bool builder_add_mesh(struct builder *builder, const struct builder_mesh *mesh, uint32_t *index,
                      struct error *err)
{
    if (!check_mesh(builder, mesh, err)) {
        return false;
    }
    *index = builder->meshes.count;
    uint32_t *triangles = sort_by_place(mesh);
    struct builder_mesh sorted = *mesh;
    sorted.triangles = triangles;
    store_mesh(builder, &sorted);
    free(triangles);
    return true;
}

struct model *builder_single_mesh(const struct builder_mesh *mesh, const struct affine *transform,
                                  struct error *err)
{
    struct builder *builder = builder_create();
    struct model_material material =
        mesh->colors ? builder_default_material() : builder_grey_material();
    struct builder_mesh painted = *mesh;
    painted.material = builder_add_material(builder, &material);

    struct model *model = NULL;
    uint32_t index;
    if (builder_add_mesh(builder, &painted, &index, err)) {
        uint32_t node = builder_add_node(builder, MODEL_NONE, transform);
        builder_add_part(builder, "", index, node, MODEL_NONE);
        model = builder_finish(builder, err);
    }
    builder_destroy(builder);
    return model;
}

void builder_move_vertices(struct model *model, const void *positions, const void *normals)
{
    uint8_t *block = (uint8_t *)model;
    struct model_mesh *mesh = (void *)(block + model->meshes.offset);
    size_t count = mesh->positions.count, bytes = count * sizeof(float[3]);
    find_bounds(memcpy(block + mesh->positions.offset, positions, bytes), count, mesh);
    make_unit(memcpy(block + mesh->normals.offset, normals, bytes), count);
}
