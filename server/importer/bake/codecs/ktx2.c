// The KTX 2.0 container. Only its largest level is read, since all images get levels of our own.
#include <zstd.h>

#include "importer/bake/codecs/basis.h"

enum { FORMAT_RGB = 23, FORMAT_RGB_SRGB = 29, FORMAT_RGBA = 37, FORMAT_RGBA_SRGB = 43 };
enum { SCHEME_NONE, SCHEME_BASIS_LZ, SCHEME_ZSTANDARD };
enum { MODEL_ETC1S = 163, MODEL_UASTC = 166 };

struct header {
    uint8_t signature[12];
    uint32_t format, type_size, width, height, depth, layer_count, face_count, level_count, scheme;
    uint32_t descriptor_offset, descriptor_size, keys_offset, keys_size;
    uint64_t global_offset, global_size;
    uint64_t level_offset, level_size, level_plain_size; // Of the largest.
};

// The start of the data format descriptor.
struct descriptor {
    uint32_t total_size, kind;
    uint16_t version, block_size;
    uint8_t model, primaries, transfer, flags, block_shape[4], plane_sizes[8];
    struct {
        uint8_t place[3], channel, range[12];
    } samples[2];
};

static bool cut_out(struct bytes file, uint64_t offset, uint64_t size, struct bytes *part)
{
    bool inside = offset <= file.size && size <= file.size - offset;
    *part = (struct bytes){file.data + (inside ? offset : 0), inside ? size : 0};
    return inside;
}

// Two channels, as of a normal map, may be stored as grey and alpha.
static bool has_green_in_alpha(const struct descriptor *descriptor)
{
    enum { ETC1S_GGG = 4, UASTC_RRRG = 5 };
    return descriptor->model == MODEL_ETC1S ? descriptor->samples[1].channel % 16 == ETC1S_GGG
                                            : descriptor->model == MODEL_UASTC &&
                                                  descriptor->samples[0].channel % 16 == UASTC_RRRG;
}

static void describe_colors(const struct descriptor *descriptor, struct stored_image *image)
{
    enum { PRIMARIES_BT2020 = 4, PRIMARIES_DISPLAY_P3 = 10, TRANSFER_LINEAR = 1 };
    image->primaries = descriptor->primaries == PRIMARIES_BT2020       ? CICP_BT2020
                       : descriptor->primaries == PRIMARIES_DISPLAY_P3 ? CICP_DISPLAY_P3
                                                                       : CICP_BT709;
    image->transfer = descriptor->transfer == TRANSFER_LINEAR ? CICP_LINEAR : 0;
    for (size_t i = 0; has_green_in_alpha(descriptor) && i < codec_pixel_count(image); i++) {
        uint8_t *pixel = &image->pixels[4 * i];
        memcpy(pixel + 1, (uint8_t[]){pixel[3], 0, 255}, 3);
    }
}

// `channels` is 0 for UASTC.
static bool decode_level(struct bytes level, bool deflated, size_t channels,
                         struct stored_image *image)
{
    size_t size =
        channels > 0 ? channels * codec_pixel_count(image)
                     : UASTC_BLOCK_BYTES * basis_blocks(image->width) * basis_blocks(image->height);
    uint8_t *inflated = deflated ? memory_resize(NULL, size, 1) : NULL;
    if (inflated) {
        level = (struct bytes){inflated, ZSTD_decompress(inflated, size, level.data, level.size)};
    }
    bool ok = level.size == size;
    if (ok) {
        image->pixels = memory_resize(NULL, codec_pixel_count(image), 4);
        ok = channels > 0 || uastc_decode(level.data, image);
    }
    for (size_t i = 0; ok && channels > 0 && i < codec_pixel_count(image); i++) {
        image->pixels[4 * i + 3] = 255;
        memcpy(&image->pixels[4 * i], &level.data[channels * i], channels);
    }
    free(inflated);
    return ok;
}

bool ktx2_decode(struct bytes file, struct stored_image *image, struct error *err)
{
    struct header header = {0};
    struct descriptor descriptor = {0};
    struct bytes described, keys, global, level;
    memcpy(&header, file.data, MIN(file.size, sizeof header));
    if (file.size < sizeof header ||
        !cut_out(file, header.descriptor_offset, header.descriptor_size, &described) ||
        !cut_out(file, header.keys_offset, header.keys_size, &keys) ||
        !cut_out(file, header.global_offset, header.global_size, &global) ||
        !cut_out(file, header.level_offset, header.level_size, &level)) {
        return codec_fail(err, "is cut short or damaged");
    }
    memcpy(&descriptor, described.data, MIN(described.size, sizeof descriptor));
    if (header.depth > 1 || header.layer_count > 1 || header.face_count != 1) {
        return codec_fail(err, "is a cube map, an array or a volume, not one picture");
    }
    uint32_t format = header.format;
    size_t channels = format == FORMAT_RGB || format == FORMAT_RGB_SRGB     ? 3
                      : format == FORMAT_RGBA || format == FORMAT_RGBA_SRGB ? 4
                                                                            : 0;
    bool etc1s = descriptor.model == MODEL_ETC1S && header.scheme == SCHEME_BASIS_LZ;
    bool plain = header.scheme == SCHEME_NONE || header.scheme == SCHEME_ZSTANDARD;
    if (!etc1s && !(plain && (channels > 0 || descriptor.model == MODEL_UASTC))) {
        return codec_fail(err,
                          "is KTX2 of format %u, colour model %u and compression %u; it must be "
                          "ETC1S, UASTC, or RGB or RGBA of 8 bits",
                          format, descriptor.model, header.scheme);
    }
    if (!codec_set_size(image, header.width, MAX(header.height, 1), err)) {
        return false;
    }
    image->pixels = etc1s ? memory_resize(NULL, codec_pixel_count(image), 4) : NULL;
    if (!(etc1s ? etc1s_decode(global, MAX(header.level_count, 1), level, image)
                : decode_level(level, header.scheme == SCHEME_ZSTANDARD, channels, image))) {
        return codec_fail(err, "is damaged");
    }
    describe_colors(&descriptor, image);
    static const char bottom_row_first[] = "KTXorientation\0ru";
    enum { EXIF_FLIPPED = 4 };
    if (memmem(keys.data, keys.size, bottom_row_first, sizeof bottom_row_first)) {
        image->orientation = EXIF_FLIPPED;
    }
    return true;
}
