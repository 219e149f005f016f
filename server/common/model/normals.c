#include "common/model/normals.h"

#include <string.h>

#include "common/model/weld.h"

// 32 degrees: just over 30, so that rounding does not decide for a twelve-sided cylinder.
#define CREASE_COSINE 0.848
#define HALF_CREASE_COSINE 0.9613

// Beyond this many faces at one point, those of like direction are pooled in the cells of a grid,
// which bounds the number of pairs to compare.
enum { FEW_FACES = 32, GRID_SIDE = 9, GRID_CELLS = GRID_SIDE * GRID_SIDE * GRID_SIDE };

struct pool {
    struct vec3 sum; // Face normals, weighted by their angle at the point.
    struct vec3 direction, smoothed;
    uint32_t pick;
};

struct face {
    float normal[3], angles[3];
};

struct smoother {
    const struct builder_mesh *mesh;
    struct normals *out;
    struct face *faces;
    struct weld points;  // Vertices at one position are one point.
    uint32_t *seen_from; // For each point: 1 + the last point that had an edge towards it.
    struct pool pools[GRID_CELLS];
    uint16_t cell_pools[GRID_CELLS];
};

// A triangle without area has no direction of its own. Adding zero turns -0 into 0, so that equal
// normals weld.
static struct normal normal_of(struct vec3 unit)
{
    return vec3_dot(unit, unit) == 0 ? (struct normal){{0, 0, 1}}
                                     : (struct normal){{(float)unit.x + 0.0f, (float)unit.y + 0.0f,
                                                        (float)unit.z + 0.0f}};
}

// Returns the cross product of the first two edges.
static struct vec3 find_edges(const struct builder_mesh *mesh, size_t triangle,
                              struct vec3 edges[3])
{
    struct vec3 corners[3];
    for (size_t i = 0; i < 3; i++) {
        corners[i] =
            vec3_from_floats(&mesh->positions[3 * (size_t)mesh->triangles[3 * triangle + i]]);
    }
    for (size_t i = 0; i < 3; i++) {
        edges[i] = vec3_sub(corners[(i + 1) % 3], corners[i]);
    }
    return vec3_cross(edges[0], edges[1]);
}

// atan2 for a positive sine, to 2e-8, in a fifth of the time (Abramowitz and Stegun, 4.4.49).
static double angle_of(double sine, double cosine)
{
    double x = (sine - fabs(cosine)) / (sine + fabs(cosine)), s = x * x, q = s * s;
    double low = 1 - 0.3333314528 * s + q * (0.1999355085 - 0.1420889944 * s);
    double high =
        0.1065626393 - 0.0752896400 * s + q * (0.0429096138 - 0.0161657367 * s + 0.0028662257 * q);
    double angle = M_PI_2 - copysign(M_PI_4 - x * (low + q * q * high), cosine);
    return MAX(angle, 1e-8);
}

static struct face describe_face(const struct builder_mesh *mesh, size_t triangle)
{
    struct vec3 edges[3], across = find_edges(mesh, triangle, edges);
    double area = vec3_length(across);
    struct face face = {0};
    if (area > 0) {
        vec3_store(face.normal, vec3_scale(across, 1 / area));
        for (size_t i = 0; i < 3; i++) {
            face.angles[i] = (float)angle_of(area, -vec3_dot(edges[i], edges[(i + 2) % 3]));
        }
    }
    return face;
}

static struct vec3 face_normal(const struct smoother *smoother, size_t corner)
{
    return vec3_from_floats(smoother->faces[corner / 3].normal);
}

static struct vec3 weighted_normal(const struct smoother *smoother, size_t corner)
{
    return vec3_scale(face_normal(smoother, corner),
                      smoother->faces[corner / 3].angles[corner % 3]);
}

static size_t grid_cell(struct vec3 normal)
{
    const double half = (GRID_SIDE - 1) / 2.0;
    long x = lround((normal.x + 1) * half), y = lround((normal.y + 1) * half);
    return (x * GRID_SIDE + y) * GRID_SIDE + lround((normal.z + 1) * half);
}

// Consistently wound faces never leave a point along the same edge.
static bool winding_is_mixed(struct smoother *smoother, uint32_t point, const uint32_t *corners,
                             size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t next = corners[i] - corners[i] % 3 + (corners[i] + 1) % 3;
        uint32_t *seen =
            &smoother->seen_from[smoother->points.numbers[smoother->mesh->triangles[next]]];
        if (*seen == point + 1) {
            return true;
        }
        *seen = point + 1;
    }
    return false;
}

static void smooth_pools(struct pool *pools, size_t count, bool either_side)
{
    for (size_t i = 0; i < count; i++) {
        pools[i].direction = vec3_unit(pools[i].sum);
    }
    for (size_t i = 0; i < count; i++) {
        struct vec3 sum = {0};
        for (size_t other = 0; other < count; other++) {
            double cosine = vec3_dot(pools[i].direction, pools[other].direction);
            if (cosine >= CREASE_COSINE) {
                sum = vec3_add(sum, pools[other].sum);
            } else if (either_side && -cosine >= CREASE_COSINE) {
                sum = vec3_sub(sum, pools[other].sum);
            }
        }
        pools[i].smoothed = vec3_unit(sum);
    }
}

// Adds the distinct normals of a point's pools to the table.
static void enter_pools(struct normals *out, struct pool *pools, size_t count)
{
    size_t first = out->table.count;
    for (struct pool *pool = pools; pool < pools + count; pool++) {
        struct normal normal = normal_of(pool->smoothed);
        for (pool->pick = first; pool->pick < out->table.count; pool->pick++) {
            const float *known = out->table.items[pool->pick].xyz;
            if (known[0] == normal.xyz[0] && known[1] == normal.xyz[1] &&
                known[2] == normal.xyz[2]) {
                break;
            }
        }
        if (pool->pick == out->table.count) {
            ARRAY_PUSH(out->table, normal);
        }
    }
}

static void smooth_point(struct smoother *smoother, uint32_t point, const uint32_t *corners,
                         size_t count)
{
    bool pooled = count > FEW_FACES;
    if (pooled) {
        memset(smoother->cell_pools, 0xff, sizeof smoother->cell_pools);
    }
    size_t pool_count = 0;
    for (size_t i = 0; i < count; i++) {
        uint16_t *pool =
            &smoother->cell_pools[pooled ? grid_cell(face_normal(smoother, corners[i])) : i];
        if (!pooled || *pool == UINT16_MAX) {
            *pool = pool_count++;
            smoother->pools[*pool].sum = (struct vec3){0};
        }
        smoother->pools[*pool].sum =
            vec3_add(smoother->pools[*pool].sum, weighted_normal(smoother, corners[i]));
    }
    smooth_pools(smoother->pools, pool_count, winding_is_mixed(smoother, point, corners, count));
    enter_pools(smoother->out, smoother->pools, pool_count);
    for (size_t i = 0; i < count; i++) {
        size_t pool =
            smoother->cell_pools[pooled ? grid_cell(face_normal(smoother, corners[i])) : i];
        smoother->out->picks[corners[i]] = smoother->pools[pool].pick;
    }
}

static struct weld weld_positions(const struct builder_mesh *mesh)
{
    float *positions = memory_resize(NULL, mesh->vertex_count, sizeof(float[3]));
    for (size_t i = 0; i < 3 * mesh->vertex_count; i++) {
        positions[i] = mesh->positions[i] + 0.0f;
    }
    struct weld_column column = {.items = positions, .size = sizeof(float[3])};
    struct weld points = weld_records(&column, 1, mesh->vertex_count);
    free(positions);
    return points;
}

// Gives each point the mean of all its faces, and has each corner pick its point.
static void average_points(struct smoother *smoother)
{
    const struct builder_mesh *mesh = smoother->mesh;
    uint32_t *picks = smoother->out->picks;
    struct vec3 *sums = memory_zeroed(smoother->points.count, sizeof *sums);
    for (size_t triangle = 0; triangle < mesh->triangle_count; triangle++) {
        struct face face = smoother->faces[triangle] = describe_face(mesh, triangle);
        for (size_t i = 0, corner = 3 * triangle; i < 3; i++, corner++) {
            struct vec3 *sum =
                &sums[picks[corner] = smoother->points.numbers[mesh->triangles[corner]]];
            *sum = vec3_add(*sum, vec3_scale(vec3_from_floats(face.normal), face.angles[i]));
        }
    }
    ARRAY_RESIZE(smoother->out->table, smoother->points.count);
    for (size_t point = 0; point < smoother->points.count; point++) {
        smoother->out->table.items[point] = normal_of(vec3_unit(sums[point]));
    }
    free(sums);
}

// Where every face is within half a crease of the mean there is no crease, and the mean stands.
// Returns whether each point may have one.
static bool *find_creases(const struct smoother *smoother)
{
    bool *creased = memory_zeroed(smoother->points.count, sizeof *creased);
    const uint32_t *point = smoother->out->picks;
    for (size_t triangle = 0; triangle < smoother->mesh->triangle_count; triangle++) {
        struct vec3 face = vec3_from_floats(smoother->faces[triangle].normal);
        for (size_t i = 0; i < 3; i++, point++) {
            struct vec3 mean = vec3_from_floats(smoother->out->table.items[*point].xyz);
            creased[*point] |= vec3_dot(face, mean) < HALF_CREASE_COSINE;
        }
    }
    return creased;
}

static void smooth_creases(struct smoother *smoother, const bool *creased)
{
    // A counting sort of the corners by point. Placing them moves each start to its end.
    size_t corner_count = 3 * smoother->mesh->triangle_count, point_count = smoother->points.count;
    const uint32_t *points = smoother->out->picks;
    uint32_t *starts = memory_zeroed(point_count + 1, sizeof *starts);
    for (size_t corner = 0; corner < corner_count; corner++) {
        starts[points[corner] + 1] += creased[points[corner]];
    }
    for (size_t point = 0; point < point_count; point++) {
        starts[point + 1] += starts[point];
    }
    uint32_t *corners = memory_zeroed(starts[point_count], sizeof *corners);
    for (size_t corner = 0; corner < corner_count; corner++) {
        if (creased[points[corner]]) {
            corners[starts[points[corner]]++] = corner;
        }
    }
    for (size_t point = 0, start = 0; point < point_count; start = starts[point++]) {
        if (creased[point]) {
            smooth_point(smoother, point, corners + start, starts[point] - start);
        }
    }
    free(corners);
    free(starts);
}

static void make_smooth(const struct builder_mesh *mesh, struct normals *out)
{
    struct smoother *smoother = memory_resize(NULL, 1, sizeof *smoother);
    smoother->mesh = mesh;
    smoother->out = out;
    smoother->points = weld_positions(mesh);
    smoother->faces = memory_resize(NULL, mesh->triangle_count, sizeof(struct face));
    smoother->seen_from = memory_zeroed(smoother->points.count, sizeof(uint32_t));
    average_points(smoother);
    bool *creased = find_creases(smoother);
    if (memchr(creased, true, smoother->points.count)) {
        smooth_creases(smoother, creased);
    }
    free(creased);
    free(smoother->seen_from);
    free(smoother->faces);
    weld_finish(&smoother->points);
    free(smoother);
}

static void make_flat(const struct builder_mesh *mesh, struct normals *out)
{
    ARRAY_RESIZE(out->table, mesh->triangle_count);
    for (size_t triangle = 0; triangle < mesh->triangle_count; triangle++) {
        struct vec3 edges[3];
        out->table.items[triangle] = normal_of(vec3_unit(find_edges(mesh, triangle, edges)));
    }
    struct weld_column column = {out->table.items, sizeof *out->table.items};
    struct weld alike = weld_records(&column, 1, mesh->triangle_count);
    for (size_t corner = 0; corner < 3 * mesh->triangle_count; corner++) {
        out->picks[corner] = alike.firsts[alike.numbers[corner / 3]];
    }
    weld_finish(&alike);
}

struct normals normals_make(const struct builder_mesh *mesh)
{
    struct normals out = {.picks = memory_resize(NULL, mesh->triangle_count, sizeof(uint32_t[3]))};
    (mesh->flat ? make_flat : make_smooth)(mesh, &out);
    return out;
}

void normals_finish(struct normals *normals)
{
    free(normals->table.items);
    free(normals->picks);
}
