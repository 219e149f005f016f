// A vector of pixels in one row: their rays, and the way from their light to the targets.
#pragma once
#include "worker/cpu/renderer.h"
#include "worker/frame/display.h"
#include "worker/plan/view_light.h"
#include "worker/raster/pixel_rays.h"

// With any lens, a ray's point at some range is this. The next has the same arguments.
SIMD_INLINE real3 point_on_ray(const struct picture *picture, real3 ray, real range)
{
    return picture->orthographic ? (real3){ray.x, ray.y, range} : scale3(ray, range);
}

SIMD_INLINE real range_of(const struct picture *picture, real nearness)
{
    return picture->orthographic ? -nearness : 1 / nearness;
}

SIMD_INLINE real3 pixel_ray(const struct picture *picture, vint columns, vint rows)
{
    return picture->rays.directions
               ? pixel_directions(&picture->rays, columns, rows)
               : linear_ray(&picture->lighting, vto_float(columns), vto_float(rows));
}

// From the start of a point's ray to the point.
SIMD_INLINE real3 line_of_sight(const struct picture *picture, real3 point)
{
    return picture->orthographic ? real3(0.0f, 0.0f, point.z) : point;
}

SIMD_INLINE vint for_display(const struct picture *picture, real3 color)
{
    return display_bytes(color, picture->quality->tone_mapping);
}

// A row of colours, in whole vectors, which it may change.
static inline void deliver(const struct picture *picture, int row, uint32_t *colors)
{
    const int width = picture->camera->width;
    const size_t first = (size_t)row * (size_t)width;
    for (int x = 0; picture->blind_spots && x < width; x += SIMD_LANES) {
        real3 ray = span_directions(&picture->rays, x, row);
        vistore(colors + x, viload(colors + x) & has_ray(ray));
    }
    uint8_t *rgb = picture->rgb;
    for (int x = 0; rgb && x < width; x += SIMD_LANES) {
        vstore_triples(rgb + 3 * (first + (size_t)x), viload(colors + x), width - x);
    }
    for (int i = 0; i < 2; i++) {
        if (picture->rgba[i]) {
            memcpy(picture->rgba[i] + first, colors, (size_t)width * sizeof *colors);
        }
    }
}

// To the targets, or to FXAA.
static inline void put_finished(const struct picture *picture, int row, uint32_t *colors)
{
    if (picture->unsmoothed) {
        memcpy(picture->unsmoothed + (size_t)row * picture->unsmoothed_stride, colors,
               (size_t)picture->camera->width * sizeof *colors);
    } else {
        deliver(picture, row, colors);
    }
}

SIMD_INLINE float *image_at(const struct float_image *image, int channel, int x, int row)
{
    return image->values.items + (size_t)channel * image->plane_size + (size_t)row * image->stride +
           x;
}

SIMD_INLINE real3 image_load3(const struct float_image *image, int channel, int x, int row)
{
    const float *first = image_at(image, channel, x, row);
    return (real3){vload(first), vload(first + image->plane_size),
                   vload(first + 2 * image->plane_size)};
}

SIMD_INLINE void image_store3(const struct float_image *image, int channel, int x, int row,
                              real3 color)
{
    float *first = image_at(image, channel, x, row);
    vstore(first, color.x);
    vstore(first + image->plane_size, color.y);
    vstore(first + 2 * image->plane_size, color.z);
}
