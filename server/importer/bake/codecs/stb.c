// PNG, and the other formats that stb_image knows.
#include <limits.h>
#include <stb_image.h>

#include "importer/bake/codecs/codec.h"
#include "importer/bake/scan.h"

static void inflate_profile(struct bytes chunk, struct stored_image *image)
{
    const uint8_t *name_end = memchr(chunk.data, '\0', chunk.size);
    size_t start = name_end ? (size_t)(name_end - chunk.data) + 2 : chunk.size;
    if (start < chunk.size && !image->profile) {
        image->profile = memory_resize(NULL, MOST_PROFILE_BYTES, 1);
        int size =
            stbi_zlib_decode_buffer((char *)image->profile, MOST_PROFILE_BYTES,
                                    (const char *)chunk.data + start, (int)(chunk.size - start));
        image->profile_size = MAX(size, 0);
    }
}

static void read_png_chunks(struct bytes file, struct stored_image *image)
{
    enum { SIGNATURE_BYTES = 8, FRAME_BYTES = 12 };
    for (size_t at = SIGNATURE_BYTES, size; at + FRAME_BYTES <= file.size;
         at += FRAME_BYTES + size) {
        const uint8_t *head = file.data + at, *type = head + 4;
        size = (size_t)head[0] << 24 | head[1] << 16 | head[2] << 8 | head[3];
        struct bytes chunk = {head + 8, MIN(size, file.size - at - FRAME_BYTES)};
        if (memcmp(type, "eXIf", 4) == 0) {
            image->orientation = exif_orientation(chunk);
        } else if (memcmp(type, "iCCP", 4) == 0) {
            inflate_profile(chunk, image);
        } else if (memcmp(type, "cICP", 4) == 0 && chunk.size == 4) {
            image->primaries = chunk.data[0];
            image->transfer = chunk.data[1];
        }
    }
    if (image->primaries) { // In PNG these come before a profile.
        image->profile_size = 0;
    }
}

bool stb_decode(struct bytes file, struct stored_image *image, struct error *err)
{
    int width, height, channels;
    if (file.size > INT_MAX ||
        !stbi_info_from_memory(file.data, (int)file.size, &width, &height, &channels)) {
        return codec_fail(err, "is damaged, or not a PNG, JPEG, WebP, AVIF, TIFF, OpenEXR, KTX2, "
                               "BMP, TGA, GIF, PSD, PNM or HDR image");
    }
    // It is negative for a BMP with its top row first.
    if (!codec_set_size(image, width, llabs(height), err)) {
        return false;
    }
    if (scan_starts(file, "\x89PNG")) {
        read_png_chunks(file, image);
    }
    image->pixels = stbi_load_from_memory(file.data, (int)file.size, &width, &height, &channels, 4);
    return image->pixels ? codec_set_size(image, width, height, err)
                         : codec_fail(err, "is damaged");
}
