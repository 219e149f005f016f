#include "importer/bake/image_decode.h"

#include "common/model/model_half.h"
#include "core/base/srgb.h"
#include "importer/bake/image_color.h"
#include "importer/bake/samples.h"
#include "importer/process/confine.h"
#include "importer/process/module.h"

static bool has_at(struct bytes file, size_t offset, const char *mark, size_t size)
{
    return file.size >= offset + size && memcmp(file.data + offset, mark, size) == 0;
}

// Among those that an ISO media file lists in its first box.
static bool has_brand(struct bytes file, const char *brand)
{
    for (size_t at = 8; has_at(file, 4, "ftyp", 4) && at < file.data[3]; at += 4) {
        if (has_at(file, at, brand, 3)) {
            return true;
        }
    }
    return false;
}

static bool decode_in_module(enum module module, struct bytes file, struct stored_image *image,
                             struct error *err)
{
    codec_decode *decode;
    confine_mute(true);
    bool ok = module_load(module, &decode, err) && decode(file, image, err);
    confine_mute(false);
    return ok;
}

static bool decode_stored(struct bytes file, struct stored_image *image, struct error *err)
{
    if (has_at(file, 0, "\xff\xd8", 2)) {
        return jpeg_decode(file, image, err);
    }
    if (has_at(file, 0, "RIFF", 4) && has_at(file, 8, "WEBP", 4)) {
        return webp_decode(file, image, err);
    }
    if (has_at(file, 0, "\xabKTX 20\xbb", 8)) {
        return ktx2_decode(file, image, err);
    }
    if (has_at(file, 0, "II*", 4) || has_at(file, 0, "MM\0*", 4) || has_at(file, 0, "II+", 4) ||
        has_at(file, 0, "MM\0+", 4)) {
        return decode_in_module(MODULE_TIFF, file, image, err);
    }
    if (has_at(file, 0, "v/1\1", 4)) {
        return decode_in_module(MODULE_EXR, file, image, err);
    }
    if (has_brand(file, "avi")) {
        return decode_in_module(MODULE_AVIF, file, image, err);
    }
    if (has_brand(file, "hei") || has_brand(file, "hev")) {
        return codec_fail(err, "is HEIC, which only the Python client reads");
    }
    return stb_decode(file, image, err);
}

static void mix_inks(struct stored_image *image)
{
    for (size_t i = 0; i < codec_pixel_count(image); i++) {
        uint8_t *pixel = &image->pixels[4 * i];
        for (size_t c = 0; c < 3; c++) {
            pixel[c] = (pixel[c] * pixel[3] + 127) / 255;
        }
        pixel[3] = 255;
    }
}

// Renderers leave NaN in their pictures, and filters leave negative values.
static void limit_light(struct stored_image *image)
{
    for (size_t i = 0; image->linear && i < 3 * codec_pixel_count(image); i++) {
        image->linear[i] = image->linear[i] > 0 ? MIN(image->linear[i], MODEL_HALF_LIMIT) : 0;
    }
}

static void light_to_pixels(struct stored_image *image, bool srgb)
{
    static uint8_t bytes[2][MODEL_HALF_ONE + 1];
    for (uint16_t half = 0; half <= MODEL_HALF_ONE && !bytes[srgb][MODEL_HALF_ONE]; half++) {
        double value = model_half_to_float(half);
        bytes[srgb][half] = lround(255 * (srgb ? srgb_from_linear(value) : value));
    }
    image->pixels = memory_resize(NULL, codec_pixel_count(image), 4);
    for (size_t i = 0; i < codec_pixel_count(image); i++) {
        uint8_t alpha = image->pixels[4 * i + 3] = image->alpha ? image->alpha[i] : 255;
        float factor = srgb && alpha > 0 ? 255.0f / alpha : 1;
        for (size_t c = 0; c < 3; c++) {
            float value = image->linear[3 * i + c] * factor;
            image->pixels[4 * i + c] = bytes[srgb][model_half_from_float(MIN(value, 1))];
        }
    }
    free(image->linear);
    image->linear = NULL;
}

// Frees `stored`, whose pixels have `size` bytes each, and returns them upright.
static inline void *turn(const struct stored_image *image, void *stored, size_t size)
{
    unsigned orientation = image->orientation;
    bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
    bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    uint8_t *upright = memory_resize(NULL, codec_pixel_count(image), size);
    for (size_t row = 0; row < image->height; row++) {
        size_t v = from_bottom ? image->height - 1 - row : row;
        for (size_t column = 0; column < image->width; column++) {
            size_t u = from_right ? image->width - 1 - column : column;
            size_t place = orientation >= 5 ? u * image->height + v : v * image->width + u;
            memcpy(upright + size * place, (uint8_t *)stored + size * (row * image->width + column),
                   size);
        }
    }
    free(stored);
    return upright;
}

static void make_upright(struct stored_image *image)
{
    if (image->orientation < 2 || image->orientation > 8) {
        return;
    }
    if (image->linear) {
        image->linear = turn(image, image->linear, sizeof(float[3]));
    } else {
        image->pixels = turn(image, image->pixels, 4);
    }
    if (image->orientation >= 5) {
        uint32_t width = image->width;
        image->width = image->height;
        image->height = width;
    }
}

// Leaves only `pixels` or `linear` to be freed, and after a failure neither.
static bool decode(struct bytes file, enum image_content content, bool is_picture,
                   struct stored_image *image, struct error *err)
{
    *image = (struct stored_image){0};
    bool ok = decode_stored(file, image, err);
    if (ok) {
        limit_light(image);
        if (content == IMAGE_COLOR || image->lab) {
            image_color_to_srgb(image);
            limit_light(image);
        }
        if (image->cmyk) {
            mix_inks(image);
        }
        if (image->linear && !is_picture) {
            light_to_pixels(image, content != IMAGE_DATA);
        }
        if (is_picture || image->always_turned) {
            make_upright(image);
        }
    }
    free(image->alpha);
    free(image->profile);
    if (!ok) {
        free(image->pixels);
        free(image->linear);
        *image = (struct stored_image){0};
    }
    return ok;
}

bool image_decode(struct bytes file, enum image_content content, struct image *image,
                  struct error *err)
{
    struct stored_image stored;
    bool ok = decode(file, content, false, &stored, err);
    *image = (struct image){stored.width, stored.height, stored.pixels};
    return ok;
}

bool image_decode_picture(struct bytes file, struct samples *samples, struct error *err)
{
    struct stored_image stored;
    bool ok = decode(file, IMAGE_COLOR, true, &stored, err);
    *samples = (struct samples){stored.width, stored.height, stored.pixels, stored.linear};
    return ok;
}
