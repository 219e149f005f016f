#include "importer/formats/picture.h"

#include "common/model/model_half.h"
#include "importer/bake/samples.h"
#include "importer/bake/scan.h"

// The weight in a pixel of the next level that each of three pixels has. On an odd side the weights
// slide along, so that a small sun keeps its energy wherever it lies.
static void find_weights(size_t side, size_t place, float weights[3])
{
    size_t half = side / 2;
    bool odd = side % 2;
    weights[0] = side == 1 ? 1 : odd ? (float)(half - place) / side : 0.5f;
    weights[1] = side == 1 ? 0 : (float)half / side;
    weights[2] = side > 1 && odd ? (float)(place + 1) / side : 0;
}

// In place: no pixel is written before its last use.
static void halve(struct samples *level)
{
    size_t width = level->width, height = level->height;
    level->width = MAX(width / 2, 1);
    level->height = MAX(height / 2, 1);
    float *out = level->linear, down[3], across[3];
    for (size_t y = 0; y < level->height; y++) {
        find_weights(height, y, down);
        for (size_t x = 0; x < level->width; x++) {
            find_weights(width, x, across);
            struct vec3 sum = {0};
            for (size_t row = 0; row < 3 && down[row] > 0; row++) {
                const float *pixel = &level->linear[3 * ((2 * y + row) * width + 2 * x)];
                for (size_t column = 0; column < 3 && across[column] > 0; column++, pixel += 3) {
                    sum = vec3_add(sum,
                                   vec3_scale(vec3_from_floats(pixel), down[row] * across[column]));
                }
            }
            *out++ = (float)sum.x;
            *out++ = (float)sum.y;
            *out++ = (float)sum.z;
        }
    }
}

// Uses up the samples.
static uint32_t store_linear(struct builder *builder, struct samples level)
{
    uint32_t index;
    uint16_t *out = builder_add_half_image(builder, level.width, level.height, &index);
    for (;; halve(&level)) {
        size_t count = (size_t)level.width * level.height;
        for (const float *pixel = level.linear; pixel < level.linear + 3 * count; pixel += 3) {
            for (size_t i = 0; i < 3; i++) {
                *out++ = model_half_from_float(pixel[i]);
            }
            *out++ = MODEL_HALF_ONE;
        }
        if (count == 1) {
            return index;
        }
    }
}

static bool decode(struct bytes file, struct samples *samples, struct error *err)
{
    if (scan_starts(file, "\x93NUMPY")) {
        return samples_read_npy(file, samples, err);
    }
    if (scan_starts(file, "#?")) {
        return samples_read_radiance(file, samples, err);
    }
    if (!image_decode_picture(file, samples, err)) {
        struct error reason = *err;
        return error_fail(err, reason.code, "the image %s", reason.message);
    }
    return true;
}

static bool add_rectangle(struct import *import, const struct model_material *material,
                          float height)
{
    float top = height / 2;
    const float positions[] = {-0.5f, -top, 0, 0.5f, -top, 0, 0.5f, top, 0, -0.5f, top, 0};
    static const float uv[] = {0, 1, 1, 1, 1, 0, 0, 0};
    static const uint32_t triangles[] = {0, 1, 2, 0, 2, 3};
    struct builder_mesh mesh = {
        .material = builder_add_material(import->builder, material),
        .vertex_count = 4,
        .triangle_count = 2,
        .positions = positions,
        .uv = {uv},
        .triangles = triangles,
    };
    uint32_t index;
    if (!builder_add_mesh(import->builder, &mesh, &index, import->err)) {
        return false;
    }
    uint32_t node = builder_add_node(import->builder, MODEL_NONE, &affine_identity);
    builder_add_part(import->builder, "", index, node, MODEL_NONE);
    return true;
}

bool picture_read(struct import *import)
{
    struct samples samples = {0};
    bool ok = decode(import->files.model.data, &samples, import->err);
    if (ok) {
        struct model_material material = builder_default_material();
        struct model_texture *texture = &material.textures[MODEL_SLOT_COLOR];
        texture->wrap_u = texture->wrap_v = MODEL_WRAP_CLAMP;
        if (samples.linear) {
            texture->image = store_linear(import->builder, samples);
        } else {
            struct images_entry entry = {.srgb = true};
            images_store(&import->images,
                         &(struct image){.width = samples.width,
                                         .height = samples.height,
                                         .pixels = samples.srgb},
                         &entry);
            texture->image = entry.index;
            material.alpha = entry.has_alpha ? MODEL_ALPHA_MASK : MODEL_ALPHA_OPAQUE;
        }
        ok = add_rectangle(import, &material, (float)samples.height / samples.width);
    }
    free(samples.srgb);
    free(samples.linear);
    return ok;
}
