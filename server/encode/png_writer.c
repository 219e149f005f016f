// libpng writes the chunks. ISA-L compresses the pixels, several times faster than zlib would.
#include "encode/png_writer.h"

#include <isa-l/igzip_lib.h>
#include <png.h>
#include <string.h>

static bool is_grey(const struct raw_image *image)
{
    return pass_pixel_bytes(image->pass) == 4;
}

static size_t row_bytes(const struct raw_image *image)
{
    return (size_t)image->width * (is_grey(image) ? 2 : 3);
}

// Depth that does not fit becomes 0, like a pixel where nothing was hit. An id must fit.
static bool narrow(const struct raw_image *image, double depth_unit, uint8_t *grey,
                   struct error *err)
{
    const float *depths = image->pixels;
    const uint32_t *ids = image->pixels;
    for (size_t i = 0, count = (size_t)image->width * (size_t)image->height; i < count; i++) {
        uint32_t value;
        if (image->pass == PASS_DEPTH) {
            double steps = depths[i] / depth_unit + 0.5;
            value = steps < UINT16_MAX + 1 ? (uint32_t)steps : 0;
        } else if ((value = ids[i]) > UINT16_MAX) {
            return error_fail(err, ERROR_LIMIT_EXCEEDED,
                              "id %u does not fit a 16-bit PNG; take 'instance' raw, or with zstd",
                              value);
        }
        grey[2 * i] = (uint8_t)(value >> 8);
        grey[2 * i + 1] = (uint8_t)value;
    }
    return true;
}

static void filter_up(const uint8_t *restrict pixels, size_t width, int height,
                      uint8_t *restrict filtered)
{
    *filtered++ = PNG_FILTER_VALUE_NONE;
    filtered = mempcpy(filtered, pixels, width);
    for (int row = 1; row < height; row++, pixels += width, filtered += width) {
        *filtered++ = PNG_FILTER_VALUE_UP;
        for (size_t i = 0; i < width; i++) {
            filtered[i] = (uint8_t)(pixels[width + i] - pixels[i]);
        }
    }
}

// Returns the size of the zlib stream, or 0.
static size_t deflate_rows(const struct raw_image *image, const uint8_t *pixels, uint8_t *packed,
                           size_t capacity)
{
    size_t size = (row_bytes(image) + 1) * (size_t)image->height;
    uint8_t *filtered = memory_resize(NULL, size, 1);
    filter_up(pixels, row_bytes(image), image->height, filtered);
    struct isal_zstream *stream = memory_zeroed(1, sizeof *stream);
    uint8_t *workspace = memory_zeroed(1, ISAL_DEF_LVL1_DEFAULT);
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = workspace;
    stream->level_buf_size = ISAL_DEF_LVL1_DEFAULT;
    stream->gzip_flag = IGZIP_ZLIB;
    stream->end_of_stream = 1;
    stream->next_in = filtered;
    stream->avail_in = (uint32_t)size;
    stream->next_out = packed;
    stream->avail_out = (uint32_t)capacity;
    size_t packed_size = isal_deflate_stateless(stream) == COMP_OK ? stream->total_out : 0;
    free(workspace);
    free(stream);
    free(filtered);
    return packed_size;
}

static void on_bytes(png_structp png, png_bytep data, size_t size)
{
    struct output *output = png_get_io_ptr(png);
    if (size > output->capacity - output->size) {
        png_error(png, "no room");
    }
    memcpy(output->data + output->size, data, size);
    output->size += size;
}

static bool write_chunks(const struct raw_image *image, const uint8_t *packed, size_t size,
                         struct output *output)
{
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    if (!info) {
        png_destroy_write_struct(&png, NULL);
        return false;
    }
    if (setjmp(png_jmpbuf(png))) {
        png_destroy_write_struct(&png, &info);
        return false;
    }
    png_set_write_fn(png, output, on_bytes, NULL);
    png_set_IHDR(png, info, (png_uint_32)image->width, (png_uint_32)image->height,
                 is_grey(image) ? 16 : 8, is_grey(image) ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_RGB,
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    png_write_chunk(png, (png_const_bytep) "IDAT", packed, size);
    png_write_chunk(png, (png_const_bytep) "IEND", NULL, 0);
    png_destroy_write_struct(&png, &info);
    return true;
}

bool png_writer_encode(const struct raw_image *image, double depth_unit, struct output *output,
                       struct error *err)
{
    uint8_t *grey =
        is_grey(image) ? memory_resize(NULL, row_bytes(image), (size_t)image->height) : NULL;
    bool ok = !grey || narrow(image, depth_unit, grey, err);
    if (ok) {
        uint8_t *packed = memory_resize(NULL, output->capacity, 1);
        size_t size = deflate_rows(image, grey ? grey : image->pixels, packed, output->capacity);
        ok = (size > 0 && write_chunks(image, packed, size, output)) ||
             error_fail(err, ERROR_INTERNAL, "cannot write a PNG");
        free(packed);
    }
    free(grey);
    return ok;
}
