#include "daemon/assets/mesh_arrays.h"

#include <sodium.h>

#include "common/model/builder.h"
#include "proto/limits.h"

size_t element_size(enum element element)
{
    return element == ELEMENT_FLOAT64 || element == ELEMENT_INT64 ? 8 : 4;
}

struct asset_hash mesh_arrays_hash(const struct mesh_arrays *arrays)
{
    // The key keeps these hashes apart from those of files.
    static const uint8_t key[crypto_generichash_KEYBYTES_MIN] = "mesh arrays";
    struct asset_hash hash;
    crypto_generichash_state state;
    crypto_generichash_init(&state, key, sizeof key, sizeof hash.bytes);
    const struct mesh_array *all[] = {&arrays->vertices, &arrays->faces, &arrays->normals,
                                      &arrays->uv};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        const uint64_t form[] = {all[i]->element, all[i]->rows};
        crypto_generichash_update(&state, (const uint8_t *)form, sizeof form);
        if (all[i]->rows > 0) {
            crypto_generichash_update(&state, all[i]->bytes.data, all[i]->bytes.size);
        }
    }
    if (arrays->deformable) {
        crypto_generichash_update(&state, (const uint8_t[]){1}, 1);
    }
    crypto_generichash_final(&state, hash.bytes, sizeof hash.bytes);
    return hash;
}

static double value_at(const struct mesh_array *array, size_t index)
{
    union {
        float f32;
        double f64;
        uint32_t u32;
        int32_t i32;
        int64_t i64;
    } value = {0};
    size_t size = element_size(array->element);
    memcpy(&value, array->bytes.data + index * size, size);
    switch (array->element) {
    case ELEMENT_FLOAT32:
        return value.f32;
    case ELEMENT_FLOAT64:
        return value.f64;
    case ELEMENT_UINT32:
        return value.u32;
    case ELEMENT_INT32:
        return value.i32;
    default:
        return (double)value.i64;
    }
}

static bool check_values(const struct mesh_array *array, const char *name, size_t width, double low,
                         double high, struct error *err)
{
    for (size_t i = 0; i < array->rows * width; i++) {
        double value = value_at(array, i);
        if (!(value >= low && value <= high)) {
            return error_fail(err, ERROR_INVALID_ARGUMENT,
                              "row %zu of '%s' holds %.10g, which is not from %.10g to %.10g",
                              i / width, name, value, low, high);
        }
    }
    return true;
}

// Doubles far from the origin, such as map coordinates, keep their detail if they are stored from
// their own middle. The model's transform puts them back.
static void choose_origin(const struct mesh_array *vertices, double origin[3])
{
    for (size_t axis = 0; axis < 3; axis++) {
        double low = INFINITY, high = -INFINITY;
        for (size_t row = 0; row < vertices->rows; row++) {
            low = fmin(low, value_at(vertices, 3 * row + axis));
            high = fmax(high, value_at(vertices, 3 * row + axis));
        }
        bool apart = vertices->element == ELEMENT_FLOAT64 && (low > 0 || high < 0);
        origin[axis] = apart ? (low + high) / 2 : 0;
    }
}

static float *as_floats(const struct mesh_array *array, size_t width, const double origin[3])
{
    if (array->rows == 0) {
        return NULL;
    }
    float *floats = memory_resize(NULL, array->rows * width, sizeof *floats);
    for (size_t i = 0; i < array->rows * width; i++) {
        floats[i] = (float)(value_at(array, i) - origin[i % width]);
    }
    return floats;
}

struct model *mesh_arrays_bake(const struct mesh_arrays *arrays, struct error *err)
{
    const double most = LIMIT_COORDINATE, zero[3] = {0};
    if (!check_values(&arrays->vertices, "vertices", 3, -most, most, err) ||
        !check_values(&arrays->normals, "normals", 3, -most, most, err) ||
        !check_values(&arrays->uv, "uv", 2, -most, most, err) ||
        !check_values(&arrays->faces, "faces", 3, 0, (double)arrays->vertices.rows - 1, err)) {
        return NULL;
    }
    double origin[3] = {0};
    if (!arrays->deformable) {
        choose_origin(&arrays->vertices, origin);
    }
    struct affine transform = affine_identity;
    affine_set_column(&transform, 3, vec3_from_doubles(origin));

    float *positions = as_floats(&arrays->vertices, 3, origin);
    float *normals = as_floats(&arrays->normals, 3, zero), *uv = as_floats(&arrays->uv, 2, zero);
    uint32_t *triangles = memory_resize(NULL, arrays->faces.rows * 3, sizeof *triangles);
    for (size_t i = 0; i < arrays->faces.rows * 3; i++) {
        triangles[i] = (uint32_t)value_at(&arrays->faces, i);
    }
    struct builder_mesh mesh = {.vertex_count = arrays->vertices.rows,
                                .triangle_count = arrays->faces.rows,
                                .positions = positions,
                                .normals = normals,
                                .uv = {uv},
                                .triangles = triangles,
                                .numbered = arrays->deformable};
    struct model *model = builder_single_mesh(&mesh, &transform, err);
    free(positions);
    free(normals);
    free(uv);
    free(triangles);
    return model;
}
