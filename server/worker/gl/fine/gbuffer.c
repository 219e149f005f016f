#include "worker/gl/fine/gbuffer.h"

#include <string.h>

#include "worker/gl/fine/texture.h"
#include "worker/gl/fine/tree.h"

// Eight pixels of one mesh.
struct bunch {
    size_t vertices[3][FINE_LANES];
    floats positions[3][4];
    floats barycentrics[3],
        steps[2][3]; // Of each corner, and how they change to the next column and row.
    ints anticlockwise;
};

// Loads four floats at each of the vertices, whose stride is `width`. What follows an array in a
// baked model is more of the model, so reading past its last vertex is safe.
static inline void load_attribute(const float *values, size_t width,
                                  const size_t vertices[FINE_LANES], floats out[4])
{
    floats rows[4];
    for (int i = 0; i < 4; i++) {
        rows[i] =
            _mm256_loadu2_m128(values + width * vertices[i + 4], values + width * vertices[i]);
    }
    floats xy01 = _mm256_unpacklo_ps(rows[0], rows[1]), xy23 = _mm256_unpacklo_ps(rows[2], rows[3]);
    floats zw01 = _mm256_unpackhi_ps(rows[0], rows[1]), zw23 = _mm256_unpackhi_ps(rows[2], rows[3]);
    out[0] = _mm256_shuffle_ps(xy01, xy23, 0x44);
    out[1] = _mm256_shuffle_ps(xy01, xy23, 0xee);
    out[2] = _mm256_shuffle_ps(zw01, zw23, 0x44);
    out[3] = _mm256_shuffle_ps(zw01, zw23, 0xee);
}

static inline floats blend(const floats barycentrics[3], floats corners[3][4], int axis)
{
    return fused(barycentrics[0], corners[0][axis],
                 fused(barycentrics[1], corners[1][axis], barycentrics[2] * corners[2][axis]));
}

static inline floats times(const float row[3], const floats p[3], floats plus)
{
    return fused(every(row[0]), p[0], fused(every(row[1]), p[1], fused(every(row[2]), p[2], plus)));
}

// In clip space, where they are right for the perspective.
static inline void find_barycentrics(const struct instance_attributes *instance,
                                     const struct fine_picture *picture, const floats pixel[2],
                                     struct bunch *bunch)
{
    const float steps[2] = {2.0f / (float)picture->width, 2.0f / (float)picture->height};
    floats x[3], y[3], w[3], sum = {0}, kept = {0};
    for (int i = 0; i < 3; i++) {
        floats p[3];
        for (int axis = 0; axis < 3; axis++) {
            p[axis] = bunch->positions[i][axis] - instance->origin[axis];
        }
        w[i] = times(instance->clip[2], p, every(instance->clip[2][3]));
        x[i] = times(instance->clip[0], p,
                     instance->clip[0][3] - ((pixel[0] + 0.5f) * steps[0] - 1) * w[i]);
        y[i] = times(instance->clip[1], p,
                     instance->clip[1][3] - ((pixel[1] + 0.5f) * steps[1] - 1) * w[i]);
    }
    for (int i = 0; i < 3; i++) {
        int a = (i + 1) % 3, b = (i + 2) % 3;
        sum += bunch->barycentrics[i] = x[a] * y[b] - x[b] * y[a];
        bunch->steps[0][i] = (y[a] * w[b] - y[b] * w[a]) * steps[0];
        bunch->steps[1][i] = (x[b] * w[a] - x[a] * w[b]) * steps[1];
    }
    bunch->anticlockwise = sum > 0;
    floats per_sum = 1 / sum;
    for (int i = 0; i < 3; i++) {
        // The pixel's centre can be a little outside the triangle, which matters if that is thin.
        kept += bunch->barycentrics[i] = clamped(bunch->barycentrics[i] * per_sum, 1e-9f, 2);
        bunch->steps[0][i] *= per_sum;
        bunch->steps[1][i] *= per_sum;
    }
    floats per_kept = 1 / kept;
    for (int i = 0; i < 3; i++) {
        bunch->barycentrics[i] *= per_kept;
    }
}

static inline void find_normal(const struct fine_mesh *mesh, const struct bunch *bunch,
                               floats normal[3])
{
    floats corners[3][4], own[3], agreement = {0}, length = every(1e-30f);
    const floats(*p)[4] = bunch->positions;
    for (int i = 0; i < 3; i++) {
        load_attribute(mesh->item->mesh->shape.normals, 3, bunch->vertices[i], corners[i]);
    }
    for (int axis = 0; axis < 3; axis++) {
        int a = (axis + 1) % 3, b = (axis + 2) % 3;
        floats wound =
            (p[1][a] - p[0][a]) * (p[2][b] - p[0][b]) - (p[1][b] - p[0][b]) * (p[2][a] - p[0][a]);
        agreement = fused(wound, corners[0][axis] + corners[1][axis] + corners[2][axis], agreement);
        own[axis] = blend(bunch->barycentrics, corners, axis);
    }
    const float(*columns)[4] = mesh->instance.normal_columns;
    for (int axis = 0; axis < 3; axis++) {
        normal[axis] =
            times((float[]){columns[0][axis], columns[1][axis], columns[2][axis]}, own, every(0));
        length = fused(normal[axis], normal[axis], length);
    }
    ints front = mesh->item->mirrored ? bunch->anticlockwise : ~bunch->anticlockwise;
    floats scale = choose(front ^ (agreement < 0), every(1), every(-1)) / _mm256_sqrt_ps(length);
    for (int axis = 0; axis < 3; axis++) {
        normal[axis] *= scale;
    }
}

static inline void find_lookup(const struct fine_mesh *mesh, const struct fine_texture *texture,
                               const struct bunch *bunch, struct fine_lookup *lookup)
{
    const float *given = mesh->item->mesh->shape.uv[texture->sampling->uv_set];
    const float sizes[2] = {(float)texture->image->width, (float)texture->image->height};
    floats corners[3][4] = {0}, uv[2], lengths[2] = {0};
    for (int i = 0; given && i < 3; i++) {
        load_attribute(given, 2, bunch->vertices[i], corners[i]);
    }
    for (int i = 0; i < 3; i++) {
        const floats own[3] = {corners[i][0], corners[i][1], every(1)};
        for (int axis = 0; axis < 2; axis++) {
            corners[i][axis] = times(texture->sampling->transform[axis], own, every(0)) *
                               mesh->instance.repeat[axis];
        }
    }
    for (int axis = 0; axis < 2; axis++) {
        uv[axis] = blend(bunch->barycentrics, corners, axis);
        for (int i = 0; i < 3; i++) {
            corners[i][axis] -= uv[axis];
        }
        for (int way = 0; way < 2; way++) {
            floats step = blend(bunch->steps[way], corners, axis) * sizes[axis];
            lengths[way] = fused(step, step, lengths[way]);
        }
    }
    fine_texture_find(texture, uv, higher(lengths[0], lengths[1]), lookup);
}

static inline void add_vertex_colors(const float *colors, const struct bunch *bunch,
                                     floats color[3])
{
    floats corners[3][4];
    for (int i = 0; i < 3; i++) {
        load_attribute(colors, 4, bunch->vertices[i], corners[i]);
    }
    for (int i = 0; i < 3; i++) {
        color[i] *= blend(bunch->barycentrics, corners, i);
    }
}

static inline ints fraction(floats value, bool is_signed)
{
    return rounded(clamped(value, is_signed ? -1 : 0, 1) * (is_signed ? 32767.0f : 65535.0f)) &
           0xffff;
}

static inline ints pair(ints low, ints high)
{
    return low | (ints)_mm256_slli_epi32((__m256i)high, 16);
}

static inline void store(const struct instance_attributes *instance, const floats color[3],
                         const floats normal[3], const struct fine_pixel *pixels, size_t count,
                         struct fine_gbuffer *gbuffer)
{
    ints words[4] = {pair(fraction(color[0], false), fraction(color[1], false)),
                     pair(fraction(color[2], false), fraction(normal[0], true)),
                     pair(fraction(normal[1], true), fraction(normal[2], true)),
                     pair(fraction(every(instance->roughness), false),
                          fraction(every(instance->metalness), false))};
    for (size_t i = 0; i < count; i++) {
        memcpy(&gbuffer[pixels[i].slot],
               (int32_t[]){words[0][i], words[1][i], words[2][i], words[3][i]}, sizeof *gbuffer);
    }
}

// The mesh is seldom in the cache, so its triangles and then their vertices are asked for early.
// Unless it is inlined, GCC drops it for having no effect.
static inline __attribute__((always_inline)) void prefetch(const struct mesh_shape *shape,
                                                           const struct fine_pixel *pixels,
                                                           size_t first, size_t count)
{
    for (size_t i = first + 3 * FINE_LANES; i < MIN(first + 4 * FINE_LANES, count); i++) {
        __builtin_prefetch(shape->triangles + 3 * (size_t)pixels[i].triangle);
    }
    for (size_t i = first + FINE_LANES; i < MIN(first + 2 * FINE_LANES, count); i++) {
        size_t vertex = shape->triangles[3 * (size_t)pixels[i].triangle];
        __builtin_prefetch(shape->positions + 3 * vertex);
        __builtin_prefetch(shape->normals + 3 * vertex);
        __builtin_prefetch(shape->uv[0] ? shape->uv[0] + 2 * vertex : NULL);
    }
}

// What is known of a bunch while its texels are on their way.
struct result {
    floats color[3], normal[3];
    struct fine_lookup lookup;
};

static inline void begin(const struct fine_mesh *mesh, const struct fine_picture *picture,
                         const struct fine_texture *texture, const struct fine_pixel *pixels,
                         size_t count, struct result *result)
{
    const struct mesh_shape *shape = &mesh->item->mesh->shape;
    struct bunch bunch;
    float pixel[2][FINE_LANES];
    for (size_t lane = 0; lane < FINE_LANES; lane++) {
        const struct fine_pixel *own = &pixels[MIN(lane, count - 1)];
        pixel[0][lane] = own->column, pixel[1][lane] = own->row;
        for (size_t i = 0; i < 3; i++) {
            bunch.vertices[i][lane] = shape->triangles[3 * (size_t)own->triangle + i];
        }
    }
    for (int i = 0; i < 3; i++) {
        load_attribute(shape->positions, 3, bunch.vertices[i], bunch.positions[i]);
        result->color[i] = every(mesh->instance.color[i]);
    }
    find_barycentrics(&mesh->instance, picture, (floats[]){load(pixel[0]), load(pixel[1])}, &bunch);
    if (texture->image) {
        find_lookup(mesh, texture, &bunch, &result->lookup);
    }
    find_normal(mesh, &bunch, result->normal);
    if (mesh->item->traits & FEATURE_VERTEX_COLORS) {
        add_vertex_colors(shape->colors, &bunch, result->color);
    }
}

void fine_gbuffer_fill(const struct fine_mesh *mesh, const struct fine_picture *picture,
                       const struct fine_pixel *pixels, size_t count, struct fine_gbuffer *gbuffer)
{
    struct fine_texture texture = {0};
    if (mesh->item->traits & FEATURE_TEXTURED) {
        struct material_map map = material_map(mesh->item->instance, MODEL_SLOT_COLOR);
        fine_texture_init(&texture, map.model->model, map.sampling, picture->trilinear);
    }
    struct result results[2];
    for (size_t next = 0; next < count + FINE_LANES; next += FINE_LANES) {
        if (next < count) {
            prefetch(&mesh->item->mesh->shape, pixels, next, count);
            begin(mesh, picture, &texture, pixels + next, count - next,
                  &results[next / FINE_LANES % 2]);
        }
        if (next > 0) {
            size_t last = next - FINE_LANES;
            struct result *result = &results[last / FINE_LANES % 2];
            if (texture.image) {
                fine_texture_apply(&texture, &result->lookup, result->color);
            }
            store(&mesh->instance, result->color, result->normal, pixels + last,
                  MIN(count - last, FINE_LANES), gbuffer);
        }
    }
}
