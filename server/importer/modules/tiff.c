// TIFF, through libtiff. Of several pages, the first.
#include <math.h>
#include <tiffio.h>

#include "importer/bake/codecs/codec.h"

struct source {
    struct bytes file;
    toff_t at;
};

static char complaint[1024]; // The size that TIFFRGBAImageOK wants.

static void keep_complaint(const char *module, const char *format, va_list args)
{
    (void)module;
    vsnprintf(complaint, sizeof complaint, format, args);
}

// OpenCV writes RGBA without saying what the fourth channel is, and only a warning tells of that.
static bool has_unnamed_channel;

static void note_warning(const char *module, const char *format, va_list args)
{
    (void)module, (void)args;
    has_unnamed_channel |= strstr(format, "as ExtraSamples") != NULL;
}

static tmsize_t source_read(thandle_t handle, void *out, tmsize_t wanted)
{
    struct source *source = handle;
    size_t at = MIN(source->at, source->file.size);
    size_t size = MIN((size_t)wanted, source->file.size - at);
    memcpy(out, source->file.data + at, size);
    source->at += size;
    return (tmsize_t)size;
}

static toff_t source_size(thandle_t handle)
{
    return ((const struct source *)handle)->file.size;
}

static toff_t source_seek(thandle_t handle, toff_t offset, int whence)
{
    struct source *source = handle;
    toff_t from = whence == SEEK_CUR ? source->at : whence == SEEK_END ? source->file.size : 0;
    return source->at = from + offset;
}

static int source_close(thandle_t handle)
{
    (void)handle;
    return 0;
}

static uint16_t short_field(TIFF *tiff, uint32_t tag)
{
    uint16_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

// EXTRASAMPLE_UNSPECIFIED unless the first spare channel is alpha.
static uint16_t alpha_kind(TIFF *tiff)
{
    uint16_t count = 0, *kinds = NULL;
    TIFFGetFieldDefaulted(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds);
    return has_unnamed_channel ? EXTRASAMPLE_UNASSALPHA
           : count > 0         ? kinds[0]
                               : EXTRASAMPLE_UNSPECIFIED;
}

// libtiff would multiply colours by straight alpha, mix inks without their profile, and turn Lab's
// white yellow. Told that the channels are RGB and premultiplied alpha, it leaves them as they are.
static bool read_integers(TIFF *tiff, struct stored_image *image)
{
    uint16_t alpha = alpha_kind(tiff), kept = EXTRASAMPLE_ASSOCALPHA;
    image->cmyk = short_field(tiff, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_SEPARATED &&
                  short_field(tiff, TIFFTAG_SAMPLESPERPIXEL) >= 4;
    image->lab = short_field(tiff, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_CIELAB;
    if (image->cmyk || image->lab) {
        TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB);
    }
    if (image->cmyk || alpha == EXTRASAMPLE_UNASSALPHA) {
        uint16_t count = 0, *kinds = NULL;
        TIFFGetFieldDefaulted(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds);
        if (count > 0) {
            kinds[0] = kept;
        } else {
            TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &kept);
        }
    }
    TIFFSetField(tiff, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
    uint32_t *words = codec_allocate(image, 4); // With red in the lowest byte.
    image->pixels = (uint8_t *)words;
    if (!TIFFReadRGBAImageOriented(tiff, image->width, image->height, words, ORIENTATION_TOPLEFT,
                                   1)) {
        return false;
    }
    for (size_t i = 0; i < codec_pixel_count(image); i++) {
        uint8_t *pixel = &image->pixels[4 * i];
        words[i] ^= image->lab ? 0x808000 : 0; // Its a and b are signed.
        if (image->cmyk) {
            words[i] = ~words[i];
        } else if (alpha == EXTRASAMPLE_UNSPECIFIED) {
            pixel[3] = 255;
        } else if (alpha == EXTRASAMPLE_ASSOCALPHA && pixel[3] > 0 && pixel[3] < 255) {
            for (size_t c = 0; c < 3; c++) {
                pixel[c] = MIN((255 * pixel[c] + pixel[3] / 2) / pixel[3], 255);
            }
        }
    }
    return true;
}

static float float_at(const void *samples, size_t index, unsigned bits)
{
    if (bits != 16) {
        return bits == 32 ? ((const float *)samples)[index]
                          : (float)((const double *)samples)[index];
    }
    int half = ((const uint16_t *)samples)[index], exponent = half >> 10 & 31;
    float size = ldexpf((half & 1023) + (exponent ? 1024 : 0), MAX(exponent, 1) - 25);
    return half >> 15 ? -size : size;
}

// A block is a tile or a strip.
static bool read_floats(TIFF *tiff, struct stored_image *image)
{
    unsigned bits = short_field(tiff, TIFFTAG_BITSPERSAMPLE);
    size_t channels = short_field(tiff, TIFFTAG_SAMPLESPERPIXEL), colors = channels < 3 ? 1 : 3;
    bool tiled = TIFFIsTiled(tiff);
    bool planes = short_field(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    uint32_t columns = image->width, rows = 0;
    TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &columns);
    TIFFGetFieldDefaulted(tiff, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, &rows);
    rows = tiled ? rows : MIN(rows, image->height);
    size_t step = planes ? 1 : channels;
    tmsize_t size = tiled ? TIFFTileSize(tiff) : TIFFStripSize(tiff);
    if ((bits != 16 && bits != 32 && bits != 64) || size <= 0 ||
        (double)size < (double)columns * rows * step * bits / 8) {
        snprintf(complaint, sizeof complaint, "its floats of %u bits have no known layout", bits);
        return false;
    }
    void *block = calloc(size, 1);
    image->linear = codec_allocate(image, sizeof(float[3]));
    bool ok = block != NULL;
    for (size_t y = 0; ok && y < image->height; y += rows) {
        for (size_t x = 0; ok && x < image->width; x += columns) {
            for (size_t c = 0; ok && c < 3; c++) {
                size_t sample = c % colors;
                if (c == 0 || planes) {
                    ok = (tiled ? TIFFReadTile(tiff, block, x, y, 0, sample)
                                : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, sample),
                                                       block, size)) >= 0;
                }
                for (size_t v = 0; v < MIN(rows, image->height - y); v++) {
                    for (size_t u = 0; u < MIN(columns, image->width - x); u++) {
                        image->linear[3 * ((y + v) * image->width + x + u) + c] =
                            float_at(block, (v * columns + u) * step + (planes ? 0 : sample), bits);
                    }
                }
            }
        }
    }
    free(block);
    return ok;
}

static bool read_page(TIFF *tiff, struct stored_image *image, struct error *err)
{
    uint32_t width = 0, height = 0, profile_size = 0;
    void *profile = NULL;
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &height);
    if (TIFFGetField(tiff, TIFFTAG_ICCPROFILE, &profile_size, &profile)) {
        codec_add_profile(image, profile, profile_size);
    }
    image->orientation = short_field(tiff, TIFFTAG_ORIENTATION);
    bool floats = short_field(tiff, TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_IEEEFP;
    if (short_field(tiff, TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_INT) {
        return codec_fail(err, "holds signed integers, which are not colours");
    }
    if (!floats && !TIFFRGBAImageOK(tiff, complaint)) {
        return codec_fail(err, "is a kind of TIFF that is not read (%s)", complaint);
    }
    return codec_set_size(image, width, height, err) &&
           ((floats ? read_floats(tiff, image) : read_integers(tiff, image)) ||
            codec_fail(err, "is cut short or damaged (%s)", complaint));
}

bool tiff_decode(struct bytes file, struct stored_image *image, struct error *err)
{
    TIFFSetErrorHandler(keep_complaint);
    TIFFSetWarningHandler(note_warning);
    has_unnamed_channel = false;
    *complaint = '\0';
    struct source source = {.file = file};
    TIFF *tiff = TIFFClientOpen("TIFF", "rm", &source, source_read, source_read, source_seek,
                                source_close, source_size, NULL, NULL);
    if (!tiff) {
        return codec_fail(err, "is cut short or damaged (%s)", complaint);
    }
    bool ok = read_page(tiff, image, err);
    TIFFClose(tiff);
    return ok;
}
