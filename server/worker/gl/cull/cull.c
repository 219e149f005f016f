#include "worker/gl/cull/cull.h"

#include <GLES3/gl31.h>
#include <float.h>

enum { SMALLEST_MESH = 64, LARGEST_HORIZON = 1 << 22 };

// Covers the sums of products in the driver's shader and in ours.
#define ROUNDING (8 * FLT_EPSILON)

void cull_init(struct culler *culler, enum culling culling, bool software, int subpixel_bits)
{
    // Mesa rounds vertices to the nearest step; a GPU is allowed to cut them off.
    *culler = (struct culler){.snap = ldexpf(software ? 0.51f : 1, -MIN(subpixel_bits, 8))};
    if (culling == CULLING_OFF || (culling == CULLING_AUTO && !software)) {
        return;
    }
    culler->kernel = culling == CULLING_PORTABLE ? cull_kernel_portable : FASTEST(cull_kernel);
}

void cull_release(struct culler *culler)
{
    free(culler->projected.items);
    free(culler->horizon.items);
    free(culler->survivors.items);
    free(culler->indices.items);
    *culler = (struct culler){.kernel = culler->kernel, .snap = culler->snap};
}

bool cull_applies(const struct culler *culler, const struct mesh *mesh)
{
    return culler->kernel && !culler->unknown_samples && !camera_is_orthographic(culler->camera) &&
           mesh->shape.triangle_count >= SMALLEST_MESH;
}

void cull_begin_view(struct culler *culler, const struct camera *camera, bool multisampled)
{
    culler->camera = camera;
    culler->multisampled = multisampled;
    GLint count = CULL_SAMPLES;
    if (multisampled) {
        glGetIntegerv(GL_SAMPLES, &count);
    }
    culler->unknown_samples = count != CULL_SAMPLES;
    for (GLuint i = 0; multisampled && !culler->unknown_samples && i < CULL_SAMPLES; i++) {
        float *offset = culler->samples.offsets[i];
        glGetMultisamplefv(GL_SAMPLE_POSITION, i, offset);
        offset[0] -= 0.5f;
        offset[1] -= 0.5f;
    }
    culler->horizon_ready = false;
}

// In a large picture few triangles are small enough to gain from it.
static float *horizon_of(struct culler *culler)
{
    size_t pixels = (size_t)culler->camera->width * (size_t)culler->camera->height;
    if (pixels > LARGEST_HORIZON || culler->multisampled) {
        return NULL;
    }
    if (!culler->horizon_ready) {
        ARRAY_RESIZE(culler->horizon, pixels);
        memset(culler->horizon.items, 0, pixels * sizeof(float));
        culler->horizon_ready = true;
    }
    return culler->horizon.items;
}

static struct cull_mesh describe(struct culler *culler, const struct draw_item *item)
{
    const struct camera *camera = culler->camera;
    const struct mesh *mesh = item->mesh;
    struct affine projection = item_projection(item, camera, item->anchor);
    struct vec3 offset = vec3_sub(vec3_from_floats(item->origin), vec3_from_floats(mesh->centre));
    double sums[3]; // Of the magnitudes that each row adds up.
    for (int row = 0; row < 3; row++) {
        struct vec3 factors = affine_row(&projection, row);
        sums[row] =
            box_reach(item->half, factors) +
            box_reach((struct vec3){fabs(offset.x), fabs(offset.y), fabs(offset.z)}, factors) +
            fabs(projection.m[row][3]);
    }
    double depth_error = ROUNDING * sums[2];
    struct cull_mesh described = {
        .positions = mesh->shape.positions,
        .triangles = mesh->shape.triangles,
        .vertex_count = mesh->shape.vertex_count,
        .triangle_count = mesh->shape.triangle_count,
        .origin = {item->origin[0], item->origin[1], item->origin[2]},
        .stretch = item->record->stretch,
        .width = camera->width,
        .height = camera->height,
        .samples = culler->multisampled ? &culler->samples : NULL,
        .behind = (float)(0.999 * camera->near - depth_error),
        .ahead = (float)(1.001 * camera->near + depth_error),
        .snap = culler->snap,
        .rounding = (float)(ROUNDING * (sums[0] + sums[1]) +
                            depth_error * MAX(camera->width, camera->height)),
        .depth_error = (float)depth_error,
        .hidden_side = !item->one_sided ? 0.0f
                       : item->mirrored ? -1.0f
                                        : 1.0f,
        // Depth from a plane can differ from the triangle's, and what has holes hides nothing.
        .horizon = item->planar || item->ranged || item->material.cutout || item->material.blended
                       ? NULL
                       : horizon_of(culler),
    };
    for (int column = 0; column < 4; column++) {
        described.columns[column][0] = (float)projection.m[0][column];
        described.columns[column][1] = (float)projection.m[1][column];
        described.columns[column][2] = column == 3;
        described.columns[column][3] = (float)projection.m[2][column];
    }
    return described;
}

struct cull_range cull_sift(struct culler *culler, const struct draw_item *item)
{
    struct cull_range range = {culler->survivors.count, item->mesh->shape.triangle_count};
    ARRAY_RESERVE(culler->survivors, range.first + range.count);
    struct survivor *survivors = culler->survivors.items + range.first;
    if (cull_applies(culler, item->mesh)) {
        struct cull_mesh mesh = describe(culler, item);
        ARRAY_RESERVE(culler->projected, 4 * mesh.vertex_count);
        range.count = culler->kernel(&mesh, culler->projected.items, survivors);
    } else {
        for (uint32_t i = 0; i < range.count; i++) {
            survivors[i] = (struct survivor){.triangle = i};
        }
    }
    culler->survivors.count += range.count;
    return range;
}

struct cull_range cull_keep(struct culler *culler, const uint32_t *triangles, size_t count)
{
    struct cull_range range = {culler->survivors.count, count};
    for (size_t i = 0; i < count; i++) {
        ARRAY_PUSH(culler->survivors, (struct survivor){.triangle = triangles[i]});
    }
    return range;
}

static bool may_be_seen(const struct survivor *survivor, const float *horizon, int width)
{
    for (uint32_t covers = survivor->covers; covers; covers &= covers - 1) {
        if (survivor->nearest >= horizon[cull_pixel(survivor->corner, covers, width)]) {
            return true;
        }
    }
    return survivor->covers == 0;
}

struct cull_range cull_emit(struct culler *culler, const uint32_t *indices,
                            struct cull_range survivors)
{
    size_t first = culler->indices.count;
    ARRAY_RESERVE(culler->indices, first + 3 * survivors.count);
    uint32_t *next = culler->indices.items + first;
    const struct survivor *survivor = culler->survivors.items + survivors.first;
    for (size_t i = 0; i < survivors.count; i++, survivor++) {
        memcpy(next, &indices[3 * (size_t)survivor->triangle], 3 * sizeof *next);
        next += may_be_seen(survivor, culler->horizon.items, culler->camera->width) ? 3 : 0;
    }
    culler->indices.count = (size_t)(next - culler->indices.items);
    return (struct cull_range){first, culler->indices.count - first};
}

void cull_end_group(struct culler *culler)
{
    culler->survivors.count = culler->indices.count = 0;
}
