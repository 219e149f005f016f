#include "importer/bake/image_decode.h"

#include <libexif/exif-data.h>
#include <limits.h>
#include <stb_image.h>
#include <string.h>
#include <turbojpeg.h>

#include "importer/bake/scan.h"
#include "proto/limits.h"

// Several times faster than stb_image, and it notices a file that is cut short.
static bool decode_jpeg(struct bytes file, struct image *image, struct error *err)
{
    image->pixels = memory_resize(NULL, (size_t)image->width * image->height, 4);
    tjhandle decoder = tjInitDecompress();
    bool ok = decoder && tjDecompress2(decoder, file.data, file.size, image->pixels,
                                       (int)image->width, 0, (int)image->height, TJPF_RGBA,
                                       TJFLAG_ACCURATEDCT | TJFLAG_LIMITSCANS) == 0;
    if (!ok) {
        error_set(err, ERROR_BAD_MODEL, "is damaged (%s)", tjGetErrorStr2(decoder));
    }
    if (decoder) {
        tjDestroy(decoder);
    }
    return ok;
}

// turbojpeg turns no CMYK into RGB, and calls harmless oddities errors; stb_image forgives both.
static bool deserves_second_try(struct bytes file)
{
    return file.size > 2 && file.data[file.size - 2] == 0xff && file.data[file.size - 1] == 0xd9;
}

bool image_decode(struct bytes file, struct image *image, struct error *err)
{
    *image = (struct image){0};
    int width, height, channels;
    if (file.size > INT_MAX ||
        !stbi_info_from_memory(file.data, (int)file.size, &width, &height, &channels)) {
        return error_fail(err, ERROR_BAD_MODEL,
                          "is damaged, or not a PNG, JPEG, BMP, TGA, GIF, PSD, PNM or HDR image");
    }
    height = height < 0 && height > INT_MIN ? -height : height; // A BMP with its top row first.
    if (MIN(width, height) < 1 || MAX(width, height) > LIMIT_TEXTURE_SIDE) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED, "is %dx%d pixels; a side may be 1 to %d",
                          width, height, LIMIT_TEXTURE_SIDE);
    }
    *image = (struct image){.width = width, .height = height};
    bool jpeg = scan_starts(file, "\xff\xd8");
    if (jpeg && decode_jpeg(file, image, err)) {
        return true;
    }
    free(image->pixels);
    image->pixels = NULL;
    if (!jpeg || deserves_second_try(file)) {
        image->pixels =
            stbi_load_from_memory(file.data, (int)file.size, &width, &height, &channels, 4);
        *image = (struct image){.width = width, .height = height, .pixels = image->pixels};
        error_set(err, ERROR_BAD_MODEL, "is damaged");
    }
    return image->pixels != NULL;
}

// The contents of a PNG file's first chunk of that type; empty if it has none.
static struct bytes png_chunk(struct bytes file, const char type[4])
{
    enum { SIGNATURE_BYTES = 8, FRAME_BYTES = 12 };
    for (size_t at = SIGNATURE_BYTES, size; at + FRAME_BYTES <= file.size;
         at += FRAME_BYTES + size) {
        size = exif_get_long(file.data + at, EXIF_BYTE_ORDER_MOTOROLA);
        if (memcmp(file.data + at + 4, type, 4) == 0) {
            return (struct bytes){file.data + at + 8, MIN(size, file.size - at - FRAME_BYTES)};
        }
    }
    return scan_from("");
}

static unsigned exif_orientation(struct bytes file)
{
    struct scan_buffer block = {0};
    if (scan_starts(file, "\x89PNG")) { // libexif looks into JPEG files only.
        scan_append(&block, (struct bytes){(const uint8_t *)"Exif\0", 6});
        scan_append(&block, png_chunk(file, "eXIf"));
        file = scan_contents(&block);
    }
    ExifData *exif = exif_data_new_from_data(file.data, (unsigned)file.size);
    const ExifEntry *entry =
        exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : NULL;
    unsigned orientation = entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2
                               ? exif_get_short(entry->data, exif_data_get_byte_order(exif))
                               : 1;
    exif_data_unref(exif);
    free(block.items);
    return orientation;
}

void image_make_upright(struct bytes file, struct image *image)
{
    unsigned orientation = exif_orientation(file);
    if (orientation < 2 || orientation > 8) {
        return;
    }
    bool transposed = orientation >= 5;
    bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
    bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    struct image stored = *image;
    image->width = transposed ? stored.height : stored.width;
    image->height = transposed ? stored.width : stored.height;
    image->pixels = memory_resize(NULL, (size_t)stored.width * stored.height, 4);
    for (size_t row = 0; row < stored.height; row++) {
        size_t v = from_bottom ? stored.height - 1 - row : row;
        for (size_t column = 0; column < stored.width; column++) {
            size_t u = from_right ? stored.width - 1 - column : column;
            size_t place = transposed ? u * image->width + v : v * image->width + u;
            memcpy(&image->pixels[4 * place], &stored.pixels[4 * (row * stored.width + column)], 4);
        }
    }
    free(stored.pixels);
}
