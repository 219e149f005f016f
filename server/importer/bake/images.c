#include "importer/bake/images.h"

#include <string.h>

#include "core/base/srgb.h"
#include "importer/bake/files.h"

const struct images_curve *images_curve(bool srgb)
{
    static struct images_curve curves[2];
    struct images_curve *curve = &curves[srgb];
    if (curve->to_linear[255] == 0) {
        for (int i = 0; i < 256; i++) {
            double value = i / 255.0;
            curve->to_linear[i] =
                lround((srgb ? srgb_to_linear(value) : value) * (IMAGES_STEPS - 1));
        }
        for (int i = 0; i < IMAGES_STEPS; i++) {
            double value = i / (IMAGES_STEPS - 1.0);
            curve->from_linear[i] = lround((srgb ? srgb_from_linear(value) : value) * 255);
        }
    }
    return curve;
}

static inline void average(const uint8_t *corner, size_t stride, uint32_t columns, uint32_t rows,
                           const struct images_curve *curve, uint8_t *out)
{
    uint32_t red = 0, green = 0, blue = 0, alpha = 0, count = columns * rows;
    for (size_t row = 0; row < rows; row++) {
        for (size_t column = 0; column < columns; column++) {
            const uint8_t *pixel = corner + row * stride + 4 * column;
            red += curve->to_linear[pixel[0]];
            green += curve->to_linear[pixel[1]];
            blue += curve->to_linear[pixel[2]];
            alpha += pixel[3];
        }
    }
    out[0] = curve->from_linear[(red + count / 2) / count];
    out[1] = curve->from_linear[(green + count / 2) / count];
    out[2] = curve->from_linear[(blue + count / 2) / count];
    out[3] = (alpha + count / 2) / count;
}

// The pixels of a side that make one pixel of the next level. On an odd side neighbours share a
// pixel, which keeps the picture centred.
static uint32_t filter_width(uint32_t side)
{
    return side == 1 ? 1 : 2 + side % 2;
}

// Writes the next level straight after this one, and returns it.
static struct image halve(struct image level, const struct images_curve *curve)
{
    size_t stride = 4 * (size_t)level.width;
    struct image next = {.width = MAX(level.width / 2, 1),
                         .height = MAX(level.height / 2, 1),
                         .pixels = level.pixels + stride * level.height};
    uint32_t columns = filter_width(level.width), rows = filter_width(level.height);
    uint8_t *out = next.pixels;
    for (size_t y = 0; y < next.height; y++) {
        for (size_t x = 0; x < next.width; x++, out += 4) {
            const uint8_t *corner = level.pixels + 2 * y * stride + 8 * x;
            if (columns == 2 && rows == 2) { // Spelled out, so that the compiler unrolls it.
                average(corner, stride, 2, 2, curve, out);
            } else {
                average(corner, stride, columns, rows, curve, out);
            }
        }
    }
    return next;
}

static bool has_alpha(const struct image *image)
{
    uint8_t all = 0xff;
    for (size_t i = 0; i < (size_t)image->width * image->height; i++) {
        all &= image->pixels[4 * i + 3];
    }
    return all != 0xff;
}

static void apply_mask(struct image *image, const struct image *mask)
{
    size_t channel = has_alpha(mask) ? 3 : 1;
    for (size_t y = 0; y < image->height; y++) {
        for (size_t x = 0; x < image->width; x++) {
            image->pixels[4 * (y * image->width + x) + 3] =
                images_nearest(mask, image, x, y)[channel];
        }
    }
}

bool images_decode(struct images *images, const struct images_source *source, bool srgb,
                   struct image *image)
{
    struct error err;
    if (images->skipped) {
        return false;
    }
    if (!source->data.data) {
        builder_warn(images->builder, "texture '%s' %s", source->name, files_absence(source->name));
        return false;
    }
    enum image_content content = !srgb                      ? IMAGE_DATA
                                 : images->ignores_profiles ? IMAGE_SRGB
                                                            : IMAGE_COLOR;
    if (!image_decode(source->data, content, image, &err)) {
        builder_warn(images->builder, "texture '%s' %s", source->name, err.message);
        return false;
    }
    return true;
}

void images_store(struct images *images, const struct image *image, struct images_entry *entry)
{
    entry->has_alpha = has_alpha(image);
    struct image level = *image;
    level.pixels = builder_add_image(images->builder, image->width, image->height, entry->srgb,
                                     entry->has_alpha, &entry->index);
    memcpy(level.pixels, image->pixels, 4 * (size_t)image->width * image->height);
    while (level.width > 1 || level.height > 1) {
        level = halve(level, images_curve(entry->srgb));
    }
}

struct images_entry images_add(struct images *images, const struct images_source *source,
                               const struct images_source *mask, bool srgb)
{
    if (mask && mask->data.data == source->data.data) {
        mask = NULL;
    }
    struct images_entry entry = {.data = source->data.data,
                                 .mask = mask ? mask->data.data : NULL,
                                 .srgb = srgb,
                                 .index = MODEL_NONE};
    ARRAY_EACH (images->entries, known) {
        if (entry.data && known->data == entry.data && known->mask == entry.mask &&
            known->srgb == srgb) {
            return *known;
        }
    }
    struct image image, alpha;
    if (images_decode(images, source, srgb, &image)) {
        if (mask && images_decode(images, mask, false, &alpha)) {
            apply_mask(&image, &alpha);
            free(alpha.pixels);
        }
        images_store(images, &image, &entry);
        free(image.pixels);
    }
    ARRAY_PUSH(images->entries, entry);
    return entry;
}

void images_finish(struct images *images)
{
    free(images->entries.items);
}
