#include "common/model/normals.h"

#include <string.h>

#include "common/model/weld.h"

// 32 degrees: just over 30, so that rounding does not decide for a twelve-sided cylinder.
#define CREASE_COSINE 0.848

// Beyond this many faces at one point, those of like direction are pooled in the cells of a grid,
// which bounds the number of pairs to compare.
enum { FEW_FACES = 32, GRID_SIDE = 9, GRID_CELLS = GRID_SIDE * GRID_SIDE * GRID_SIDE };

struct pool {
    struct vec3 sum; // Face normals, weighted by their angle at the point.
    struct vec3 direction, smoothed;
};

struct smoother {
    const struct builder_mesh *mesh;
    float *normals;      // For each corner: its face's normal, until its point is smoothed.
    struct weld points;  // Vertices at one position are one point.
    uint32_t *seen_from; // For each point: 1 + the last point that had an edge towards it.
    struct pool pools[GRID_CELLS];
    uint16_t cell_pools[GRID_CELLS];
};

static struct vec3 corner_position(const struct builder_mesh *mesh, size_t corner, size_t step)
{
    size_t stepped = corner - corner % 3 + (corner + step) % 3;
    return vec3_from_floats(&mesh->positions[3 * (size_t)mesh->triangles[stepped]]);
}

static struct vec3 corner_edge(const struct builder_mesh *mesh, size_t corner, size_t step)
{
    return vec3_sub(corner_position(mesh, corner, step), corner_position(mesh, corner, 0));
}

// Adding zero turns -0 into 0, so that equal normals weld.
static void set_normal(float *normals, size_t corner, struct vec3 normal)
{
    normals[3 * corner] = (float)normal.x + 0.0f;
    normals[3 * corner + 1] = (float)normal.y + 0.0f;
    normals[3 * corner + 2] = (float)normal.z + 0.0f;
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

static void smooth_point(struct smoother *smoother, uint32_t point, const uint32_t *corners,
                         size_t count)
{
    bool pooled = count > FEW_FACES;
    if (pooled) {
        memset(smoother->cell_pools, 0xff, sizeof smoother->cell_pools);
    }
    size_t pool_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct vec3 face = vec3_from_floats(&smoother->normals[3 * (size_t)corners[i]]);
        uint16_t *pool = &smoother->cell_pools[pooled ? grid_cell(face) : i];
        if (!pooled || *pool == UINT16_MAX) {
            *pool = pool_count++;
            smoother->pools[*pool].sum = (struct vec3){0};
        }
        struct vec3 a = corner_edge(smoother->mesh, corners[i], 1);
        struct vec3 b = corner_edge(smoother->mesh, corners[i], 2);
        double angle = atan2(vec3_length(vec3_cross(a, b)), vec3_dot(a, b));
        smoother->pools[*pool].sum = vec3_add(smoother->pools[*pool].sum, vec3_scale(face, angle));
    }
    smooth_pools(smoother->pools, pool_count, winding_is_mixed(smoother, point, corners, count));
    for (size_t i = 0; i < count; i++) {
        struct vec3 face = vec3_from_floats(&smoother->normals[3 * (size_t)corners[i]]);
        size_t pool = smoother->cell_pools[pooled ? grid_cell(face) : i];
        set_normal(smoother->normals, corners[i], smoother->pools[pool].smoothed);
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

static void smooth(const struct builder_mesh *mesh, float *normals)
{
    struct smoother *smoother = memory_zeroed(1, sizeof *smoother);
    struct weld points = weld_positions(mesh);
    smoother->mesh = mesh;
    smoother->normals = normals;
    smoother->points = points;
    smoother->seen_from = memory_zeroed(points.count, sizeof(uint32_t));

    // A counting sort of the corners by point. Placing them moves each start to its end.
    size_t corner_count = 3 * mesh->triangle_count;
    uint32_t *starts = memory_zeroed(points.count + 1, sizeof *starts);
    uint32_t *corners = memory_zeroed(corner_count, sizeof *corners);
    for (size_t corner = 0; corner < corner_count; corner++) {
        starts[points.numbers[mesh->triangles[corner]] + 1]++;
    }
    for (size_t point = 0; point < points.count; point++) {
        starts[point + 1] += starts[point];
    }
    for (size_t corner = 0; corner < corner_count; corner++) {
        corners[starts[points.numbers[mesh->triangles[corner]]]++] = corner;
    }
    for (size_t point = 0, start = 0; point < points.count; start = starts[point++]) {
        smooth_point(smoother, point, corners + start, starts[point] - start);
    }
    free(corners);
    free(starts);
    free(smoother->seen_from);
    free(smoother);
    weld_finish(&points);
}

float *normals_for_corners(const struct builder_mesh *mesh)
{
    size_t corner_count = 3 * mesh->triangle_count;
    float *normals = memory_zeroed(corner_count, sizeof(float[3]));
    for (size_t first = 0; first < corner_count; first += 3) {
        struct vec3 face =
            vec3_unit(vec3_cross(corner_edge(mesh, first, 1), corner_edge(mesh, first, 2)));
        for (size_t corner = first; corner < first + 3; corner++) {
            set_normal(normals, corner, face);
        }
    }
    if (!mesh->flat) {
        smooth(mesh, normals);
    }
    // A triangle without area has no direction of its own.
    for (size_t corner = 0; corner < corner_count; corner++) {
        struct vec3 normal = vec3_from_floats(&normals[3 * corner]);
        if (vec3_dot(normal, normal) == 0) {
            set_normal(normals, corner, (struct vec3){0, 0, 1});
        }
    }
    return normals;
}
