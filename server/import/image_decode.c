#include "import/image_decode.h"

#include <errno.h>
#include <limits.h>
#include <stb_image.h>
#include <turbojpeg.h>

#include "import/scan.h"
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
    *image = (struct image){width, height, NULL};
    errno = 0;
    bool jpeg = scan_starts(file, "\xff\xd8");
    if (jpeg && decode_jpeg(file, image, err)) {
        return true;
    }
    free(image->pixels);
    image->pixels = NULL;
    if (!jpeg || deserves_second_try(file)) {
        image->pixels =
            stbi_load_from_memory(file.data, (int)file.size, &width, &height, &channels, 4);
        *image = (struct image){width, height, image->pixels};
        error_set(err, ERROR_BAD_MODEL, "is damaged");
    }
    if (!image->pixels && errno == ENOMEM) {
        error_set(err, ERROR_BUDGET_EXCEEDED, "does not fit in memory");
    }
    return image->pixels != NULL;
}
