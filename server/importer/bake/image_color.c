#include "importer/bake/image_color.h"

#include <lcms2.h>

#include "core/base/srgb.h"

// By H.273's code points: x and y of red, green, blue and white.
static const double known_chromaticities[][4][2] = {
    [CICP_BT709] = {{0.64, 0.33}, {0.3, 0.6}, {0.15, 0.06}, {0.3127, 0.329}},
    [CICP_BT2020] = {{0.708, 0.292}, {0.17, 0.797}, {0.131, 0.046}, {0.3127, 0.329}},
    [CICP_DCI_P3] = {{0.68, 0.32}, {0.265, 0.69}, {0.15, 0.06}, {0.314, 0.351}},
    [CICP_DISPLAY_P3] = {{0.68, 0.32}, {0.265, 0.69}, {0.15, 0.06}, {0.3127, 0.329}},
};

// SMPTE ST 2084, in candelas a square metre.
static double pq_to_nits(double value)
{
    double power = pow(value, 1 / 78.84375);
    return 1e4 * pow(fmax(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power), 16384.0 / 2610);
}

// ITU-R BT.2100's hybrid log-gamma, as the scene's light.
static double hlg_to_linear(double value)
{
    return value <= 0.5 ? value * value / 3
                        : (exp((value - 0.55991073) / 0.17883277) + 0.28466892) / 12;
}

// 1 is white, which for high dynamic range is that of ITU-R BT.2408. The curves of video are shown
// as sRGB, as in browsers.
static double to_linear(unsigned transfer, double value)
{
    return transfer == CICP_LINEAR     ? value
           : transfer == CICP_GAMMA_22 ? pow(value, 2.2)
           : transfer == CICP_GAMMA_28 ? pow(value, 2.8)
           : transfer == CICP_PQ       ? pq_to_nits(value) / 203
           : transfer == CICP_HLG      ? hlg_to_linear(value) / hlg_to_linear(0.75)
                                       : srgb_to_linear(value);
}

// NULL if the chromaticities are impossible.
static cmsHPROFILE make_profile(const double xy[4][2], unsigned transfer)
{
    uint16_t table[256];
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        table[i] = lround(UINT16_MAX * fmin(to_linear(transfer, i / 255.0), 1));
    }
    cmsToneCurve *curve = transfer == CICP_LINEAR
                              ? cmsBuildGamma(NULL, 1)
                              : cmsBuildTabulatedToneCurve16(NULL, COUNT_OF(table), table);
    cmsCIExyYTRIPLE primaries = {
        {xy[0][0], xy[0][1], 1}, {xy[1][0], xy[1][1], 1}, {xy[2][0], xy[2][1], 1}};
    cmsHPROFILE profile = cmsCreateRGBProfile(&(cmsCIExyY){xy[3][0], xy[3][1], 1}, &primaries,
                                              (cmsToneCurve *[]){curve, curve, curve});
    cmsFreeToneCurve(curve);
    return profile;
}

// Closes both profiles. NULL if either is, or if `from` does not suit `from_format`.
static cmsHTRANSFORM link_profiles(cmsHPROFILE from, uint32_t from_format, cmsHPROFILE to,
                                   uint32_t to_format, uint32_t intent)
{
    cmsHTRANSFORM transform =
        from && to ? cmsCreateTransform(from, from_format, to, to_format, intent, 0) : NULL;
    cmsCloseProfile(from);
    cmsCloseProfile(to);
    return transform;
}

// The matrix is found once, since the library is slow on floats.
static void convert_light(struct stored_image *image)
{
    cmsHTRANSFORM transform =
        link_profiles(make_profile((const double(*)[2])image->chromaticities, CICP_LINEAR),
                      TYPE_RGB_FLT, make_profile(known_chromaticities[CICP_BT709], CICP_LINEAR),
                      TYPE_RGB_FLT, INTENT_RELATIVE_COLORIMETRIC);
    if (!transform) {
        return;
    }
    float columns[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    cmsDoTransform(transform, columns, columns, 3);
    cmsDeleteTransform(transform);
    for (size_t i = 0; i < codec_pixel_count(image); i++) {
        float *pixel = &image->linear[3 * i], red = pixel[0], green = pixel[1], blue = pixel[2];
        for (size_t c = 0; c < 3; c++) {
            pixel[c] = red * columns[0][c] + green * columns[1][c] + blue * columns[2][c];
        }
    }
}

// Most profiles are sRGB under another name, and rounding should not change those pictures.
static bool changes_colors(cmsHTRANSFORM transform)
{
    enum { STEP = 51, SIDE = 255 / STEP + 1 };
    for (int i = 0; i < SIDE * SIDE * SIDE; i++) {
        uint8_t given[4] = {i % SIDE * STEP, i / SIDE % SIDE * STEP, i / SIDE / SIDE * STEP},
                out[4];
        cmsDoTransform(transform, given, out, 1);
        for (size_t c = 0; c < 3; c++) {
            if (abs(out[c] - given[c]) > 2) {
                return true;
            }
        }
    }
    return false;
}

static void convert_grey(cmsHTRANSFORM transform, struct stored_image *image)
{
    uint8_t greys[256], colors[256][4];
    for (size_t i = 0; i < COUNT_OF(greys); i++) {
        greys[i] = i;
    }
    cmsDoTransform(transform, greys, colors, COUNT_OF(greys));
    for (size_t i = 0; i < 4 * codec_pixel_count(image); i++) {
        image->pixels[i] = i % 4 < 3 ? colors[image->pixels[i]][1] : image->pixels[i];
    }
}

// NULL if the image is sRGB, for all that is known.
static cmsHPROFILE open_profile(const struct stored_image *image)
{
    if (image->lab) {
        return cmsCreateLab4Profile(NULL);
    }
    if (image->profile_size > 0) {
        return image->profile_size <= MOST_PROFILE_BYTES
                   ? cmsOpenProfileFromMem(image->profile, image->profile_size)
                   : NULL;
    }
    bool known = image->primaries < COUNT_OF(known_chromaticities) &&
                 known_chromaticities[image->primaries][0][0] > 0;
    unsigned primaries = known ? image->primaries : CICP_BT709;
    return primaries != CICP_BT709 || to_linear(image->transfer, 0.5) != srgb_to_linear(0.5)
               ? make_profile(known_chromaticities[primaries], image->transfer)
               : NULL;
}

static void convert_pixels(cmsHPROFILE profile, struct stored_image *image)
{
    bool grey = !image->cmyk && cmsGetColorSpace(profile) == cmsSigGrayData;
    uint32_t format = image->cmyk  ? TYPE_CMYK_8_REV
                      : image->lab ? TYPE_Lab_8 | EXTRA_SH(1)
                      : grey       ? TYPE_GRAY_8
                                   : TYPE_RGBA_8;
    cmsHTRANSFORM transform =
        link_profiles(profile, format, cmsCreate_sRGBProfile(), TYPE_RGBA_8, INTENT_PERCEPTUAL);
    if (!transform) {
        return;
    }
    if (grey) {
        convert_grey(transform, image);
    } else if (image->cmyk || changes_colors(transform)) {
        // In place, which leaves each fourth byte as it is.
        cmsDoTransform(transform, image->pixels, image->pixels, codec_pixel_count(image));
    }
    for (size_t i = 0; image->cmyk && i < codec_pixel_count(image); i++) {
        image->pixels[4 * i + 3] = 255;
    }
    image->cmyk = false;
    cmsDeleteTransform(transform);
}

void image_color_to_srgb(struct stored_image *image)
{
    if (image->linear) {
        double distance = 0;
        for (size_t i = 0; i < 8; i++) {
            distance += fabs(image->chromaticities[i / 2][i % 2] -
                             known_chromaticities[CICP_BT709][i / 2][i % 2]);
        }
        if (image->chromaticities[3][1] > 0 && distance > 1e-3 && isfinite(distance)) {
            convert_light(image);
        }
        return;
    }
    cmsHPROFILE profile = open_profile(image);
    if (profile) {
        convert_pixels(profile, image);
    }
}
