#include "encode/encode.h"

#include <turbojpeg.h>
#include <zstd.h>

#include "encode/png_writer.h"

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

bool encode_image(const struct raw_image *image, const struct output_format *format,
                  struct output *output, struct error *err)
{
    switch (format->encodings[image->pass]) {
    case ENCODING_PNG:
        return png_writer_encode(image, format->depth_unit, output, err);
    case ENCODING_JPEG:
        return encode_jpeg(image, format->jpeg_quality, output, err);
    default:
        return encode_zstd(image, output, err);
    }
}
