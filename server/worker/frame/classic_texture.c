#include "worker/frame/classic_texture.h"

#include <string.h>

#include "common/model/model_half.h"
#include "core/base/srgb.h"

static void destroy(struct backend_data *data)
{
    backend_data_destroy(((struct classic_texture *)data)->uploaded);
    free(data);
}

// The two texels around the middle of one in the next level, and the second's share in 256.
struct pair {
    size_t first, second;
    uint32_t share;
};

static struct pair pair_at(size_t place, size_t size, size_t smaller)
{
    size_t middle = (2 * place + 1) * size * 128 / smaller - 128;
    return (struct pair){middle / 256, MIN(middle / 256 + 1, size - 1), middle % 256};
}

// A bilinear sample for each texel, as drivers take: the mean of four where the sides are even.
static void halve(const uint8_t *from, size_t width, size_t height, uint8_t *to)
{
    const size_t columns = MAX(width / 2, 1), rows = MAX(height / 2, 1);
    struct pair *across = memory_resize(NULL, columns, sizeof *across);
    for (size_t column = 0; column < columns; column++) {
        across[column] = pair_at(column, width, columns);
    }
    for (size_t row = 0; row < rows; row++) {
        const struct pair y = pair_at(row, height, rows);
        const uint8_t *upper = from + 4 * width * y.first, *lower = from + 4 * width * y.second;
        for (size_t i = 0; i < 4 * columns; i++) {
            const struct pair x = across[i / 4];
            const size_t left = 4 * x.first + i % 4, right = 4 * x.second + i % 4;
            uint32_t sum =
                (upper[left] * (256 - x.share) + upper[right] * x.share) * (256 - y.share) +
                (lower[left] * (256 - x.share) + lower[right] * x.share) * y.share;
            *to++ = (uint8_t)((sum + 0x7fff + (sum >> 16 & 1)) >> 16); // Halves go to the even.
        }
    }
    free(across);
}

static void fill_face(const struct model_image *image, const void *levels, size_t face,
                      struct classic_texture *texture)
{
    size_t width = (size_t)texture->width, height = (size_t)texture->height;
    const size_t bytes = 4 * width * height;
    uint8_t *level = (uint8_t *)(texture->own + face * texture->face_texels);
    if (image->half_float) {
        const uint16_t *halves = (const uint16_t *)levels + face * bytes;
        for (size_t i = 0; i < bytes; i++) {
            level[i] =
                (uint8_t)lrint(255 * srgb_from_linear(fmin(model_half_to_float(halves[i]), 1)));
        }
    } else {
        memcpy(level, (const uint8_t *)levels + face * bytes, bytes);
    }
    for (; width > 1 || height > 1; width = MAX(width / 2, 1), height = MAX(height / 2, 1)) {
        halve(level, width, height, level + 4 * width * height);
        level += 4 * width * height;
    }
}

static struct classic_texture *create(const struct model *model, const struct model_image *image,
                                      enum texture_kind kind)
{
    const void *levels = model_items(model, image->levels);
    const uint32_t faces = kind == TEXTURE_CUBE && image->height == 6 * image->width ? 6 : 1;
    const size_t face_bytes = model_image_bytes(image->width, image->height / faces);
    const bool baked = kind == TEXTURE_DECODED && !image->half_float;
    const size_t bytes = sizeof(struct classic_texture) + (baked ? 0 : faces * face_bytes);
    struct classic_texture *texture = memory_resize(NULL, 1, bytes);
    *texture = (struct classic_texture){.data = {destroy, bytes},
                                        .kind = kind,
                                        .width = (int)image->width,
                                        .height = (int)(image->height / faces),
                                        .faces = (int)faces,
                                        .has_alpha = image->has_alpha && !image->half_float,
                                        .face_texels = face_bytes / 4,
                                        .texels = baked ? levels : texture->own};
    for (size_t face = 0; !baked && face < faces; face++) {
        fill_face(image, levels, face, texture);
    }
    return texture;
}

struct classic_texture *classic_texture_of(struct loaded_model *loaded, uint32_t image,
                                           enum texture_kind kind, uint64_t *made)
{
    const struct model *model = loaded->model;
    struct backend_data **kept = &loaded->textures[kind * model->images.count + image];
    if (!*kept) {
        const struct model_image *images = model_items(model, model->images);
        *kept = &create(model, &images[image], kind)->data;
        ++*made;
    }
    return (struct classic_texture *)*kept;
}
