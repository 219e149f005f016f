#include "worker/gl/fine/gbuffer.h"

#include <string.h>

#include "worker/frame/sampler.h"
#include "worker/gl/fine/tree.h"

// Eight pixels of one mesh.
struct bunch {
    size_t vertices[3][FINE_LANES];
    vfloat positions[3][4];
    vfloat barycentrics[3];
    vfloat steps[2][3]; // How they change to the next column and row.
    vint anticlockwise;
};

// Loads four floats at each of the vertices, whose stride is `width`. What follows an array in a
// baked model is more of the model, so reading past its last vertex is safe.
static inline void load_attribute(const float *values, size_t width,
                                  const size_t vertices[FINE_LANES], vfloat out[4])
{
    const float *places[FINE_LANES];
    for (int i = 0; i < FINE_LANES; i++) {
        places[i] = values + width * vertices[i];
    }
    vtranspose(places, out);
}

static inline vfloat blend(const vfloat barycentrics[3], vfloat corners[3][4], int axis)
{
    return vfma(barycentrics[0], corners[0][axis],
                vfma(barycentrics[1], corners[1][axis], barycentrics[2] * corners[2][axis]));
}

static inline vfloat times(const float row[3], const vfloat p[3], vfloat plus)
{
    return vfma(vsplat(row[0]), p[0], vfma(vsplat(row[1]), p[1], vfma(vsplat(row[2]), p[2], plus)));
}

// In clip space, where they are right for the perspective.
static inline void find_barycentrics(const struct instance_attributes *instance,
                                     const struct fine_picture *picture, const vfloat pixel[2],
                                     struct bunch *bunch)
{
    const float steps[2] = {2.0f / (float)picture->width, 2.0f / (float)picture->height};
    vfloat x[3], y[3], w[3], sum = {0}, kept = {0};
    for (int i = 0; i < 3; i++) {
        vfloat p[3];
        for (int axis = 0; axis < 3; axis++) {
            p[axis] = bunch->positions[i][axis] - instance->origin[axis];
        }
        w[i] = times(instance->clip[2], p, vsplat(instance->clip[2][3]));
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
    vfloat per_sum = 1 / sum;
    for (int i = 0; i < 3; i++) {
        // The pixel's centre can be a little outside the triangle, which matters if that is thin.
        kept += bunch->barycentrics[i] = vclamp(bunch->barycentrics[i] * per_sum, 1e-9f, 2);
        bunch->steps[0][i] *= per_sum;
        bunch->steps[1][i] *= per_sum;
    }
    vfloat per_kept = 1 / kept;
    for (int i = 0; i < 3; i++) {
        bunch->barycentrics[i] *= per_kept;
    }
}

static inline void find_normal(const struct fine_mesh *mesh, const struct bunch *bunch,
                               vfloat normal[3])
{
    vfloat corners[3][4], own[3], agreement = {0}, length = vsplat(1e-30f);
    const vfloat(*p)[4] = bunch->positions;
    for (int i = 0; i < 3; i++) {
        load_attribute(mesh->item->mesh->shape.normals, 3, bunch->vertices[i], corners[i]);
    }
    for (int axis = 0; axis < 3; axis++) {
        int a = (axis + 1) % 3, b = (axis + 2) % 3;
        vfloat wound =
            (p[1][a] - p[0][a]) * (p[2][b] - p[0][b]) - (p[1][b] - p[0][b]) * (p[2][a] - p[0][a]);
        agreement = vfma(wound, corners[0][axis] + corners[1][axis] + corners[2][axis], agreement);
        own[axis] = blend(bunch->barycentrics, corners, axis);
    }
    const float(*columns)[4] = mesh->instance.normal_columns;
    for (int axis = 0; axis < 3; axis++) {
        normal[axis] =
            times((float[]){columns[0][axis], columns[1][axis], columns[2][axis]}, own, vsplat(0));
        length = vfma(normal[axis], normal[axis], length);
    }
    vint front = mesh->item->mirrored ? bunch->anticlockwise : ~bunch->anticlockwise;
    vfloat scale = vselect(front ^ (agreement < 0), vsplat(1), vsplat(-1)) / vsqrt(length);
    for (int axis = 0; axis < 3; axis++) {
        normal[axis] *= scale;
    }
}

static inline void find_lookup(const struct fine_mesh *mesh, const struct sampler *texture,
                               const struct bunch *bunch, struct sampler_taps *lookup)
{
    const float *given = mesh->item->mesh->shape.uv[texture->sampling->uv_set];
    const float sizes[2] = {(float)texture->image->width, (float)texture->image->height};
    vfloat corners[3][4] = {0}, uv[2], lengths[2] = {0};
    for (int i = 0; given && i < 3; i++) {
        load_attribute(given, 2, bunch->vertices[i], corners[i]);
    }
    for (int i = 0; i < 3; i++) {
        const vfloat own[3] = {corners[i][0], corners[i][1], vsplat(1)};
        for (int axis = 0; axis < 2; axis++) {
            corners[i][axis] = times(texture->sampling->transform[axis], own, vsplat(0)) *
                               mesh->instance.repeat[axis];
        }
    }
    for (int axis = 0; axis < 2; axis++) {
        uv[axis] = blend(bunch->barycentrics, corners, axis);
        for (int i = 0; i < 3; i++) {
            corners[i][axis] -= uv[axis];
        }
        for (int way = 0; way < 2; way++) {
            vfloat step = blend(bunch->steps[way], corners, axis) * sizes[axis];
            lengths[way] = vfma(step, step, lengths[way]);
        }
    }
    sampler_find(texture, uv, vmax(lengths[0], lengths[1]), lookup);
}

static inline void add_vertex_colors(const float *colors, const struct bunch *bunch,
                                     vfloat color[3])
{
    vfloat corners[3][4];
    for (int i = 0; i < 3; i++) {
        load_attribute(colors, 4, bunch->vertices[i], corners[i]);
    }
    for (int i = 0; i < 3; i++) {
        color[i] *= blend(bunch->barycentrics, corners, i);
    }
}

static inline vint fraction(vfloat value, bool is_signed)
{
    return vround(vclamp(value, is_signed ? -1 : 0, 1) * (is_signed ? 32767.0f : 65535.0f)) &
           0xffff;
}

static inline vint pair(vint low, vint high)
{
    return low | (vint)_mm256_slli_epi32((__m256i)high, 16);
}

static inline void store(const struct instance_attributes *instance, const vfloat color[3],
                         const vfloat normal[3], const struct fine_pixel *pixels, size_t count,
                         struct fine_gbuffer *gbuffer)
{
    vint words[4] = {pair(fraction(color[0], false), fraction(color[1], false)),
                     pair(fraction(color[2], false), fraction(normal[0], true)),
                     pair(fraction(normal[1], true), fraction(normal[2], true)),
                     pair(fraction(vsplat(instance->roughness), false),
                          fraction(vsplat(instance->metalness), false))};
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
    vfloat color[3], normal[3];
    struct sampler_taps lookup;
};

static inline void begin(const struct fine_mesh *mesh, const struct fine_picture *picture,
                         const struct sampler *texture, const struct fine_pixel *pixels,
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
        result->color[i] = vsplat(mesh->instance.color[i]);
    }
    find_barycentrics(&mesh->instance, picture, (vfloat[]){vload(pixel[0]), vload(pixel[1])},
                      &bunch);
    if (texture->image) {
        find_lookup(mesh, texture, &bunch, &result->lookup);
    }
    find_normal(mesh, &bunch, result->normal);
    if (mesh->item->material.vertex_colors) {
        add_vertex_colors(shape->colors, &bunch, result->color);
    }
}

void fine_gbuffer_fill(const struct fine_mesh *mesh, const struct fine_picture *picture,
                       const struct fine_pixel *pixels, size_t count, struct fine_gbuffer *gbuffer)
{
    struct sampler texture = {0};
    if (material_has_map(&mesh->item->material, MODEL_SLOT_COLOR)) {
        struct material_map map = material_map(&mesh->item->material, MODEL_SLOT_COLOR);
        texture = sampler_of(map.model->model, map.sampling);
        sampler_use_mipmaps(&texture, picture->trilinear);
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
                vfloat texel[3];
                sampler_read(&texture, &result->lookup, 0, 3, true, texel);
                for (int i = 0; i < 3; i++) {
                    result->color[i] *= texel[i];
                }
            }
            store(&mesh->instance, result->color, result->normal, pixels + last,
                  MIN(count - last, FINE_LANES), gbuffer);
        }
    }
}
