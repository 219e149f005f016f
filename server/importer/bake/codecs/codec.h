// What the decoder of an image format gives: the pixels as they are stored, and what the file says
// of them. Modules include this too, so it calls only the C library.
#pragma once
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "proto/limits.h"

// The code points of ITU-T H.273 that are named here. 0 is unsaid.
enum { CICP_BT709 = 1, CICP_BT2020 = 9, CICP_DCI_P3 = 11, CICP_DISPLAY_P3 };
enum { CICP_GAMMA_22 = 4, CICP_GAMMA_28, CICP_LINEAR = 8, CICP_PQ = 16, CICP_HLG = 18 };

enum { MOST_PROFILE_BYTES = 16 << 20 }; // A larger colour profile is ignored.

// Top row first. The caller zeroes it, and frees its arrays even after a failure.
struct stored_image {
    uint32_t width, height;
    uint8_t *pixels; // RGBA, with straight alpha.
    bool cmyk;       // Then `pixels` are inks, with 255 for none.
    bool lab;        // Then they are CIELAB, with 128 for an a or b of 0, and alpha.
    float *linear;   // Instead of `pixels`: RGB of any value, multiplied by `alpha`.
    uint8_t *alpha;  // Beside `linear`, or NULL.

    uint8_t *profile; // ICC, or NULL.
    size_t profile_size;
    unsigned primaries, transfer; // H.273, for where there is no profile.
    double chromaticities[4][2];  // Of `linear`: x and y of red, green, blue and white; or 0.

    unsigned orientation; // EXIF's, or 0.
    bool always_turned;   // No program shows it as it is stored, so coordinates mean it upright.
};

// The message continues "the image" or a texture's name.
typedef bool codec_decode(struct bytes file, struct stored_image *image, struct error *err);

codec_decode jpeg_decode, stb_decode, webp_decode, ktx2_decode; // In the program.
codec_decode avif_decode, exr_decode, tiff_decode;              // In modules.

// Of an EXIF block, with its name in front or without; 0 if it says nothing.
unsigned exif_orientation(struct bytes block);

__attribute__((format(printf, 2, 3))) static inline void codec_say(struct error *err,
                                                                   const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->code = ERROR_BAD_MODEL;
}

#define codec_fail(...) (codec_say(__VA_ARGS__), false)

// Comes before anything is allocated for the pixels.
static inline bool codec_set_size(struct stored_image *image, int64_t width, int64_t height,
                                  struct error *err)
{
    if (MIN(width, height) < 1 || MAX(width, height) > LIMIT_TEXTURE_SIDE) {
        codec_say(err, "is %lldx%lld pixels; a side may be 1 to %d", (long long)width,
                  (long long)height, LIMIT_TEXTURE_SIDE);
        err->code = ERROR_LIMIT_EXCEEDED;
        return false;
    }
    image->width = (uint32_t)width;
    image->height = (uint32_t)height;
    return true;
}

static inline size_t codec_pixel_count(const struct stored_image *image)
{
    return (size_t)image->width * image->height;
}

// Zeroed room for that many bytes of each pixel.
static inline void *codec_allocate(const struct stored_image *image, size_t size)
{
    void *room = calloc(MAX(codec_pixel_count(image), 1), size);
    if (!room) {
        abort();
    }
    return room;
}

// A profile may come in pieces.
static inline void codec_add_profile(struct stored_image *image, const void *piece, size_t size)
{
    size_t total = image->profile_size + size;
    uint8_t *grown = size > 0 ? (uint8_t *)realloc(image->profile, total) : NULL;
    if (grown) {
        memcpy(grown + image->profile_size, piece, size);
        image->profile = grown;
        image->profile_size = total;
    }
}
