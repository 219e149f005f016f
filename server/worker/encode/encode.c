#include "worker/encode/encode.h"

#include <stdio.h>
#include <turbojpeg.h>
#include <zstd.h>

#include "common/png/png_file.h"
#include "common/png/png_writer.h"

// Lengths in a PNG are off by at most this, or by the share that their own error may be.
#define MOST_ROUNDING_M 0.01
#define MOST_ROUNDING_SHARE 1e-4

static bool encode_jpeg(const struct raw_image *image, int quality, struct output *output,
                        struct error *err)
{
    tjhandle encoder = tjInitCompress();
    unsigned long size = output->capacity;
    // Full-size chroma keeps colour edges where the masks say that they are.
    bool ok = encoder && tjCompress2(encoder, image->pixels, image->width, 0, image->height,
                                     TJPF_RGB, &output->data, &size, TJSAMP_444, quality,
                                     TJFLAG_NOREALLOC | TJFLAG_ACCURATEDCT) == 0;
    if (!ok) {
        error_set(err, ERROR_INTERNAL, "cannot write a JPEG: %s", tjGetErrorStr2(encoder));
    }
    tjDestroy(encoder);
    output->size = size;
    return ok;
}

static bool encode_zstd(const struct raw_image *image, struct output *output, struct error *err)
{
    size_t size = (size_t)image->width * (size_t)image->height * pass_pixel_bytes(image->pass);
    output->size = ZSTD_compress(output->data, output->capacity, image->pixels, size, 1);
    return !ZSTD_isError(output->size) ||
           error_fail(err, ERROR_INTERNAL, "cannot compress: %s", ZSTD_getErrorName(output->size));
}

// The fewest whole millimetres that reach the longest length. 0 if they would spoil the shortest.
static double choose_depth_unit(double least, double most)
{
    double unit = (floor(most * 1000.0 / (UINT16_MAX + 0.499)) + 1) / 1000;
    double rounding = unit / 2;
    return least > rounding && rounding <= fmax(MOST_ROUNDING_M, MOST_ROUNDING_SHARE * least) ? unit
                                                                                              : 0;
}

static bool encode_lengths(const struct raw_image *image, double given_unit, struct output *output,
                           struct error *err)
{
    size_t count = (size_t)image->width * (size_t)image->height;
    const float *lengths = image->pixels;
    float least = INFINITY, most = 0;
    for (size_t i = 0; i < count; i++) {
        least = lengths[i] != 0 ? MIN(least, lengths[i]) : least;
        most = MAX(most, lengths[i]);
    }
    output->longest = most;
    output->depth_unit = given_unit > 0 ? given_unit : choose_depth_unit(least, most);
    if (output->depth_unit == 0) {
        output->encoding = ENCODING_RAW;
        output->size = count * sizeof(float);
        memcpy(output->data, image->pixels, output->size);
        return true;
    }
    if (!png_writer_encode(image, output->depth_unit, output, err)) {
        return false;
    }
    if (given_unit == 0) { // Sixteen bits leave half of the room free.
        char text[32];
        snprintf(text, sizeof text, "%.12g", output->depth_unit);
        output->size = png_file_add_text(output->data, output->size, "depth_unit", text);
    }
    return true;
}

bool encode_image(const struct raw_image *image, const struct output_format *format,
                  struct output *output, struct error *err)
{
    output->encoding = format->encodings[image->pass];
    switch (output->encoding) {
    case ENCODING_PNG:
        return pass_is_in(PASSES_IN_METRES, image->pass)
                   ? encode_lengths(image, format->depth_unit, output, err)
                   : png_writer_encode(image, 0, output, err);
    case ENCODING_JPEG:
        return encode_jpeg(image, format->jpeg_quality, output, err);
    default:
        return encode_zstd(image, output, err);
    }
}
