#include "daemon/unrealcv/image.h"

#include <endian.h>
#include <isa-l/crc.h>
#include <stdio.h>

#include "common/png/png_file.h"
#include "common/png/png_writer.h"
#include "daemon/unrealcv/axes.h"

#define SKY_CM 65504.0f // The largest of Unreal's 16-bit depths.

enum { PIXEL_BYTES = 4, BMP_HEAD = 54, NPY_MOST_HEAD = 128 };
enum { CHUNK_AT = 12, WIDTH_AT = 16, COLOR_TYPE_AT = 25, CRC_AT = 29, COLOR_RGBA = 6 }; // In a PNG.

size_t ucv_image_capacity(const struct camera *camera)
{
    struct output_format png = {.passes = 1 << PASS_DEPTH, .encodings[PASS_DEPTH] = ENCODING_PNG};
    return output_capacity(&png, PASS_DEPTH, camera); // A pass of as many bytes as RGBA.
}

static size_t count_pixels(const struct raw_image *image)
{
    return (size_t)image->width * (size_t)image->height;
}

static void color_normal(const float *normal, const struct affine *pose, uint8_t rgb[3])
{
    struct vec3 n = ucv_mirrored(affine_direction(pose, vec3_from_floats(normal)));
    const double axes[3] = {n.x, n.y, n.z};
    bool hit = vec3_dot(n, n) > 0;
    for (int i = 0; i < 3; i++) {
        // The nudge keeps rounding errors from dithering 0 between 127 and 128.
        rgb[i] = hit ? (uint8_t)(127.5 * axes[i] + 128.001) : 0;
    }
}

// `red` is that channel's place: 0 for RGBA, 2 for BGRA.
static void write_colors(const struct raw_image *image, const struct affine *pose, int red,
                         uint8_t *out)
{
    bool normals = image->pass == PASS_NORMAL;
    const void *pixels = image->pixels;
    uint8_t colored[3];
    for (size_t i = 0, count = count_pixels(image); i < count; i++, out += PIXEL_BYTES) {
        const uint8_t *rgb = normals ? colored : (const uint8_t *)pixels + 3 * i;
        if (normals) {
            color_normal((const float *)pixels + 3 * i, pose, colored);
        }
        out[red] = rgb[0];
        out[1] = rgb[1];
        out[2 - red] = rgb[2];
        out[3] = 255;
    }
}

// Our writer has no alpha. Its filter does not care where pixels begin, so RGBA goes through it as
// a grey picture four times as wide, and then only the header differs.
static bool write_png(const struct raw_image *image, const struct affine *pose,
                      struct output *output, struct error *err)
{
    uint8_t *rgba = memory_resize(NULL, count_pixels(image), PIXEL_BYTES), *file = output->data;
    write_colors(image, pose, 0, rgba);
    struct raw_image grey = {.pass = PASS_BOUNCES,
                             .pixels = rgba,
                             .width = PIXEL_BYTES * image->width,
                             .height = image->height};
    bool ok = png_writer_encode(&grey, 0, output, err);
    free(rgba);
    memcpy(file + WIDTH_AT, &(uint32_t){htobe32((uint32_t)image->width)}, sizeof(uint32_t));
    file[COLOR_TYPE_AT] = COLOR_RGBA;
    uint32_t crc = htobe32(crc32_gzip_refl(0, file + CHUNK_AT, CRC_AT - CHUNK_AT));
    memcpy(file + CRC_AT, &crc, sizeof crc);
    return ok;
}

static void write_bmp_head(int width, int height, uint8_t head[BMP_HEAD])
{
    enum { INFO_BYTES = 40, PLANES_AND_BITS = 1 | 32 << 16, PER_METRE = 1024 };
    // A negative height puts the top row first, and keeps the client from taking the file for text.
    const uint32_t across = (uint32_t)width, down = (uint32_t)height;
    const uint32_t fields[13] = {BMP_HEAD + PIXEL_BYTES * across * down,
                                 0,
                                 BMP_HEAD,
                                 INFO_BYTES,
                                 across,
                                 -down,
                                 PLANES_AND_BITS,
                                 0,
                                 0,
                                 PER_METRE,
                                 PER_METRE};
    uint8_t *at = mempcpy(head, "BM", 2);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        at = mempcpy(at, &(uint32_t){htole32(fields[i])}, sizeof(uint32_t));
    }
}

static void write_bmp(const struct raw_image *image, const struct affine *pose,
                      struct output *output)
{
    output->size = BMP_HEAD + PIXEL_BYTES * count_pixels(image);
    write_bmp_head(image->width, image->height, output->data);
    write_colors(image, pose, 2, output->data + BMP_HEAD);
}

// Returns its size.
static size_t write_npy_head(int width, int height, uint8_t head[NPY_MOST_HEAD])
{
    enum { TEXT_AT = 10, ALIGNMENT = 16 };
    size_t end =
        TEXT_AT + (size_t)snprintf((char *)head + TEXT_AT, NPY_MOST_HEAD - TEXT_AT,
                                   "{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d), }",
                                   height, width);
    size_t size = round_up(end + 1, ALIGNMENT);
    memcpy(head, (uint8_t[TEXT_AT]){0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, (uint8_t)(size - TEXT_AT)},
           TEXT_AT);
    memset(head + end, ' ', size - end);
    head[size - 1] = '\n';
    return size;
}

static void write_npy(const struct raw_image *image, struct output *output)
{
    uint8_t *file = output->data;
    size_t start = write_npy_head(image->width, image->height, file), count = count_pixels(image);
    const float *metres = image->pixels;
    float *out = (void *)(file + start);
    for (size_t i = 0; i < count; i++) {
        out[i] = metres[i] == 0 ? SKY_CM : metres[i] * (float)UCV_CM_PER_METRE;
    }
    output->size = start + count * sizeof *out;
}

bool ucv_image_encode(const struct raw_image *image, const struct affine *pose,
                      enum ucv_format format, struct output *output, struct error *err)
{
    if (format == UCV_BMP) {
        write_bmp(image, pose, output);
    } else if (format == UCV_NPY) {
        write_npy(image, output);
    }
    return format != UCV_PNG || write_png(image, pose, output, err);
}

static uint32_t word_at(const uint8_t *at)
{
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

// RGBA, with no chunk but one of pixels.
static bool is_own_png(const uint8_t *head, size_t size)
{
    return memcmp(head, "\x89PNG", 4) == 0 && head[COLOR_TYPE_AT] == COLOR_RGBA &&
           be32toh(word_at(head + PNG_FILE_HEAD - 8)) == size - PNG_FILE_HEAD - PNG_FILE_TAIL &&
           png_writer_made(head + PNG_FILE_HEAD, UCV_IMAGE_HEAD - PNG_FILE_HEAD);
}

static bool is_own_bmp(const uint8_t *head)
{
    enum { ACROSS_AT = 18, DOWN_AT = 22 };
    uint8_t own[BMP_HEAD];
    write_bmp_head((int)le32toh(word_at(head + ACROSS_AT)), (int)-le32toh(word_at(head + DOWN_AT)),
                   own);
    return memcmp(head, own, sizeof own) == 0;
}

// NumPy pads its own further.
static bool is_own_npy(const uint8_t *head)
{
    enum { SHAPE_AT = 61 };
    char shape[24] = {0}, *rest;
    memcpy(shape, head + SHAPE_AT, sizeof shape - 1);
    int height = (int)strtol(shape, &rest, 10), width = *rest ? (int)strtol(rest + 1, NULL, 10) : 0;
    uint8_t own[NPY_MOST_HEAD];
    return memcmp(head, own, write_npy_head(width, height, own)) == 0;
}

bool ucv_image_is_own(const uint8_t head[UCV_IMAGE_HEAD], size_t size)
{
    return is_own_png(head, size) || is_own_bmp(head) || is_own_npy(head);
}
