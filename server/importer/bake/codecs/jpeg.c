// turbojpeg is several times faster than stb_image, and notices a file that is cut short.
#include <turbojpeg.h>

#include "importer/bake/codecs/codec.h"
#include "importer/bake/scan.h"

enum { APP1 = 0xe1, APP2 = 0xe2, START_OF_SCAN = 0xda, FILL = 0xff };

static void read_markers(struct bytes file, struct stored_image *image)
{
    enum { PROFILE_HEAD = sizeof "ICC_PROFILE" + 2 }; // With the piece's number and their count.
    struct bytes pieces[256] = {0};
    struct bytes rest = scan_skip(file, 2);
    while (rest.size >= 4 && rest.data[0] == FILL && rest.data[1] != START_OF_SCAN) {
        if (rest.data[1] == FILL) {
            rest = scan_skip(rest, 1);
            continue;
        }
        size_t size = rest.data[2] << 8 | rest.data[3];
        if (size < 2 || size > rest.size - 2) {
            break;
        }
        struct bytes segment = {rest.data + 4, size - 2};
        if (rest.data[1] == APP1 && scan_starts(segment, "Exif") && !image->orientation) {
            image->orientation = exif_orientation(segment);
        } else if (rest.data[1] == APP2 && scan_starts(segment, "ICC_PROFILE") &&
                   segment.size > PROFILE_HEAD) {
            pieces[segment.data[PROFILE_HEAD - 2]] = scan_skip(segment, PROFILE_HEAD);
        }
        rest = scan_skip(rest, 2 + size);
    }
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        codec_add_profile(image, pieces[i].data, pieces[i].size);
    }
}

static bool decompress(tjhandle decoder, struct bytes file, struct stored_image *image,
                       struct error *err)
{
    int width = 0, height = 0, subsampling, colors;
    if (tjDecompressHeader3(decoder, file.data, file.size, &width, &height, &subsampling,
                            &colors) == 0) {
        if (width == 0) { // It takes a file that ends early for one of tables alone.
            return codec_fail(err, "is cut short");
        }
        if (!codec_set_size(image, width, height, err)) {
            return false;
        }
        image->cmyk = colors == TJCS_CMYK || colors == TJCS_YCCK;
        image->pixels = memory_resize(NULL, codec_pixel_count(image), 4);
        if (tjDecompress2(decoder, file.data, file.size, image->pixels, width, 0, height,
                          image->cmyk ? TJPF_CMYK : TJPF_RGBA,
                          TJFLAG_ACCURATEDCT | TJFLAG_LIMITSCANS) == 0) {
            return true;
        }
    }
    return codec_fail(err, "is damaged (%s)", tjGetErrorStr2(decoder));
}

bool jpeg_decode(struct bytes file, struct stored_image *image, struct error *err)
{
    read_markers(file, image);
    tjhandle decoder = tjInitDecompress();
    bool ok = decompress(decoder, file, image, err);
    tjDestroy(decoder);
    // turbojpeg calls harmless oddities errors, which stb_image forgives.
    bool is_whole = file.data[file.size - 2] == 0xff && file.data[file.size - 1] == 0xd9;
    if (ok || !is_whole) {
        return ok;
    }
    free(image->pixels);
    image->pixels = NULL;
    image->cmyk = false;
    return stb_decode(file, image, err);
}
