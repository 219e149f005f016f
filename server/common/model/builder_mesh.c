// Checks a mesh that came from outside, completes it and stores it.
#include <float.h>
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

static bool all_finite(const float *values, size_t count)
{
    unsigned others = 0;
    for (size_t i = 0; i < count; i++) {
        others |= !(fabsf(values[i]) <= FLT_MAX);
    }
    return !others;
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
    return true;
}

// Depth cameras write NaN where they saw nothing. Returns the other triangles, for the caller to
// free(), and counts them in `mesh`.
static uint32_t *drop_undefined_faces(struct builder *builder, struct builder_mesh *mesh)
{
    if (all_finite(mesh->positions, 3 * mesh->vertex_count)) {
        return memory_copy(mesh->triangles, mesh->triangle_count * sizeof(uint32_t[3]));
    }
    uint32_t *kept = memory_resize(NULL, mesh->triangle_count, sizeof(uint32_t[3]));
    size_t count = 0;
    for (size_t first = 0; first < 3 * mesh->triangle_count; first += 3) {
        bool finite = true;
        for (size_t i = 0; i < 3; i++) {
            size_t vertex = kept[3 * count + i] = mesh->triangles[first + i];
            finite &= all_finite(&mesh->positions[3 * vertex], 3);
        }
        count += finite;
    }
    if (count < mesh->triangle_count) {
        builder->dropped_faces = true;
        builder_warn(builder, "faces with a vertex that is not finite are left out");
    }
    mesh->triangle_count = count;
    return kept;
}

static bool is_collapsed(const float *positions, const uint32_t corners[3])
{
    bool collapsed = false;
    for (size_t i = 0; i < 3; i++) {
        const float *a = &positions[3 * (size_t)corners[i]];
        const float *b = &positions[3 * (size_t)corners[(i + 1) % 3]];
        collapsed |= a[0] == b[0] && a[1] == b[1] && a[2] == b[2];
    }
    return collapsed;
}

// Collapsed faces show nothing, so they must not widen the bounds. In a mesh that deforms they may
// open, and one that has no others keeps them. Returns how many of `triangles` are left.
static size_t drop_stray_faces(const struct builder_mesh *mesh, uint32_t *triangles)
{
    if (mesh->numbered || mesh->joints || mesh->morph_positions) {
        return mesh->triangle_count;
    }
    const uint32_t *end = triangles + 3 * mesh->triangle_count;
    float low[3] = {FLT_MAX, FLT_MAX, FLT_MAX}, high[3] = {-FLT_MAX, -FLT_MAX, -FLT_MAX};
    size_t shown = 0, count = 0;
    for (const uint32_t *face = triangles; face < end; face += 3) {
        if (!is_collapsed(mesh->positions, face)) {
            shown++;
            for (size_t k = 0; k < 9; k++) {
                float value = mesh->positions[3 * (size_t)face[k / 3] + k % 3];
                low[k % 3] = MIN(low[k % 3], value);
                high[k % 3] = MAX(high[k % 3], value);
            }
        }
    }
    if (shown == 0 || shown == mesh->triangle_count) {
        return mesh->triangle_count;
    }
    for (const uint32_t *face = triangles; face < end; face += 3) {
        bool inside = true;
        for (size_t k = 0; k < 9; k++) {
            float value = mesh->positions[3 * (size_t)face[k / 3] + k % 3];
            inside &= value >= low[k % 3] && value <= high[k % 3];
        }
        memmove(&triangles[3 * count], face, sizeof(uint32_t[3]));
        count += inside;
    }
    return count;
}

// Replaces the stored numbers that are not finite.
static void mend(struct builder *builder, struct model_span span, size_t width, float instead,
                 const char *what)
{
    float *values = (void *)(builder->block.items + span.offset);
    if (!all_finite(values, width * span.count)) {
        builder_warn(builder, "%s that are not finite are taken as %g", what, instead);
        for (size_t i = 0; i < width * span.count; i++) {
            values[i] = isfinite(values[i]) ? values[i] : instead;
        }
    }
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
    if (!mesh->normals) {
        return false;
    }
    unsigned zero = 0;
    for (const float *at = mesh->normals; at < mesh->normals + 3 * mesh->vertex_count; at += 3) {
        zero |= at[0] == 0 && at[1] == 0 && at[2] == 0;
    }
    return !zero && all_finite(mesh->normals, 3 * mesh->vertex_count);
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
    struct normals normals = normals_make(mesh);
    for (size_t corner = 0; mesh->normals && corner < corner_count; corner++) {
        if (given_normal(mesh, mesh->triangles[corner], (float[3]){0})) {
            normals.picks[corner] = 0; // Whichever it is, it is replaced.
        }
    }
    struct weld_column columns[] = {{mesh->triangles, sizeof(uint32_t)},
                                    {normals.picks, sizeof(uint32_t)}};
    struct weld weld = weld_corners(columns, COUNT_OF(columns), corner_count, mesh->vertex_count);
    out->triangles =
        builder_store(builder, weld.numbers, mesh->triangle_count, sizeof(uint32_t[3]));
    struct normal *stored = builder_reserve(builder, weld.count, sizeof *stored, &out->normals);
    for (size_t i = 0; i < weld.count; i++) {
        stored[i] = normals.table.items[normals.picks[weld.firsts[i]]];
        given_normal(mesh, mesh->triangles[weld.firsts[i]], stored[i].xyz);
    }

    struct vertices split = {.count = weld.count,
                             .sources = memory_zeroed(weld.count, sizeof(uint32_t))};
    weld_gather(split.sources, mesh->triangles, sizeof(uint32_t), weld.firsts, weld.count);
    weld_finish(&weld);
    normals_finish(&normals);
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

// A small mesh keeps its order, in which a GPU blends it. Takes `triangles`.
static uint32_t *sort_by_place(const struct builder_mesh *mesh, uint32_t *triangles)
{
    enum { FEWEST_TRIANGLES = 1024 };
    if (mesh->triangle_count < FEWEST_TRIANGLES) {
        return triangles;
    }
    uint32_t *sorted = kd_order(triangles, mesh->triangle_count, mesh->positions);
    free(triangles);
    return sorted;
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
                              "them coarsely; export it near the origin and place it with "
                              "'position', or export it as OBJ");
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
        mend(builder, out.uv[set], 2, 0, "texture coordinates");
    }
    out.colors = store_attribute(builder, mesh->colors, sizeof(float[4]), vertices);
    mend(builder, out.colors, 4, 1, "colours");
    if (mesh->morph_positions) {
        out.morph_count = mesh->morph_count;
        out.morph_positions = store_morphs(builder, mesh, mesh->morph_positions, vertices);
        out.morph_normals = store_morphs(builder, mesh, mesh->morph_normals, vertices);
        mend(builder, out.morph_positions, 3, 0, "morph offsets");
        mend(builder, out.morph_normals, 3, 0, "morph offsets");
    }
    struct builder_rig rig = {0};
    if (mesh->joints && mesh->weights) {
        out.joints = store_attribute(builder, mesh->joints, sizeof(uint16_t[4]), vertices);
        out.weights = store_attribute(builder, mesh->weights, sizeof(float[4]), vertices);
        mend(builder, out.weights, 4, 0, "joint weights");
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
    struct builder_mesh tidy = *mesh;
    uint32_t *kept = drop_undefined_faces(builder, &tidy);
    tidy.triangle_count = drop_stray_faces(&tidy, kept);
    uint32_t *sorted = sort_by_place(&tidy, kept);
    tidy.triangles = sorted;
    *index = tidy.triangle_count > 0 ? builder->meshes.count : MODEL_NONE;
    if (tidy.triangle_count > 0) {
        store_mesh(builder, &tidy);
    }
    free(sorted);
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
