// Finds the pixels on edges, and then smooths only those, a vector at a time.
#include "worker/cpu/pixels.h"

enum { STRIP_ROWS = 16, REACH = 3 }; // The second is the furthest pixel that it reads.

SIMD_INLINE real3 unpack(vint colors)
{
    return (real3){vto_float(vbyte(colors, 0)), vto_float(vbyte(colors, 1)),
                   vto_float(vbyte(colors, 2))};
}

// The squared colour, as fxaa_blend takes it, some way from the columns of a row.
SIMD_INLINE real3 light_at(const uint32_t *row, int stride, vint columns, real x, real y)
{
    real left = vfloor(x), top = vfloor(y), across = x - left, down = y - top;
    vint first = columns + vround(vmad(top + REACH, (float)stride, left + REACH));
    real3 total = {0};
    for (int i = 0; i < 2; i++) {
        vfloat pair[2];
        vgather2(row + (i - REACH) * stride - REACH, first, pair);
        for (int k = 0; k < 2; k++) {
            real3 color = unpack((vint)pair[k]);
            total =
                mad3(mul3(color, color), (k ? across : 1 - across) * (i ? down : 1 - down), total);
        }
    }
    return total;
}

// From the luminance of a pixel and of its neighbours.
SIMD_INLINE void find_corners(const real rows[3][3], real corners[4])
{
    for (int i = 0; i < 4; i++) {
        const real *upper = rows[i / 2] + i % 2, *lower = rows[i / 2 + 1] + i % 2;
        corners[i] = 0.25f * ((upper[0] + upper[1]) + (lower[0] + lower[1]));
    }
}

struct strip {
    const struct picture *picture;
    int stride;
    float *luminance; // Of the row in hand, between those above and below it.
    uint32_t *colors; // That row, as it is smoothed.
    int32_t *columns; // Of its pixels that may be on an edge.
};

static void smooth(const struct strip *strip, const uint32_t *row, const int32_t *chosen, int count)
{
    vint columns = viload(chosen) & (vlanes() < count);
    real around[3][4], rows[3][3], corners[4];
    for (int i = 0; i < 3; i++) {
        vgather4(strip->luminance + (i - 1) * strip->stride - 1, columns, around[i]);
        memcpy(rows[i], around[i], sizeof rows[i]);
    }
    find_corners(rows, corners);
    real3 edge = fxaa_edge(rows[1][1], corners[0], corners[1], corners[2], corners[3]);
    real3 sums[2];
    for (int i = 0; i < 2; i++) {
        real reach = i == 0 ? vsplat(0.5f) : edge.z, x = edge.x * reach, y = edge.y * reach;
        sums[i] = add3(light_at(row, strip->stride, columns, -x, -y),
                       light_at(row, strip->stride, columns, x, y));
    }
    vint colors = pack_bytes(scale3(fxaa_blend(sums[0], sums[1], edge.z), 1.0f / 255));
    EACH_LANE (lane, vbits((edge.z > 0) & (vlanes() < count))) {
        strip->colors[chosen[lane]] = (uint32_t)colors[lane];
    }
}

static void smooth_row(const struct strip *strip, int y)
{
    const struct picture *picture = strip->picture;
    const uint32_t *row = picture->unsmoothed + (ptrdiff_t)y * strip->stride;
    const int width = picture->camera->width;
    int count = 0;
    for (int x = 0; x < width; x += SIMD_LANES) {
        real rows[3][3], corners[4];
        for (int i = 0; i < 9; i++) {
            rows[i / 3][i % 3] =
                vload(strip->luminance + (i / 3 - 1) * strip->stride + x + i % 3 - 1);
        }
        find_corners(rows, corners);
        unsigned edges =
            vbits((fxaa_contrast(rows[1][1], corners[0], corners[1], corners[2], corners[3]) > 0) &
                  (vlanes() + x < width));
        vcompress(strip->columns + count, vlanes() + x, edges);
        count += __builtin_popcount(edges);
        vistore(strip->colors + x, viload(row + x));
    }
    for (int first = 0; first < count; first += SIMD_LANES) {
        smooth(strip, row, strip->columns + first, count - first);
    }
    deliver(picture, y, strip->colors);
}

static void smooth_strip(void *context, int number, int member)
{
    const struct picture *picture = context;
    const int stride = (int)picture->unsmoothed_stride, top = number * STRIP_ROWS;
    const int rows = MIN(picture->camera->height - top, STRIP_ROWS);
    struct scratch *scratch = &picture->cpu->scratch[member];
    ARRAY_REPLACE(scratch->luminance, (size_t)stride * (STRIP_ROWS + 4));
    float *first = scratch->luminance.items, *spare = first + (ptrdiff_t)stride * (STRIP_ROWS + 2);
    const uint32_t *colors = picture->unsmoothed + (ptrdiff_t)(top - 1) * stride - FXAA_RIM;
    for (int i = 0; i < (rows + 2) * stride; i += SIMD_LANES) {
        vstore(first + i, luminance(unpack(viload(colors + i))) * (1.0f / 255));
    }
    struct strip strip = {picture, stride, first + FXAA_RIM, (uint32_t *)spare,
                          (int32_t *)spare + stride};
    for (int row = top; row < top + rows; row++) {
        strip.luminance += stride;
        smooth_row(&strip, row);
    }
}

void FOR_THIS_CPU(fxaa_smooth)(const struct picture *picture)
{
    const int width = picture->camera->width, height = picture->camera->height;
    const ptrdiff_t stride = (ptrdiff_t)picture->unsmoothed_stride;
    uint32_t *first = picture->unsmoothed, *last = first + (height - 1) * stride;
    for (uint32_t *row = first; row <= last; row += stride) {
        for (int i = 1; i <= REACH; i++) {
            row[-i] = row[0];
            row[width - 1 + i] = row[width - 1];
        }
    }
    for (int i = 1; i <= REACH; i++) {
        memcpy(first - i * stride - REACH, first - REACH,
               (size_t)(width + 2 * REACH) * sizeof *first);
        memcpy(last + i * stride - REACH, last - REACH,
               (size_t)(width + 2 * REACH) * sizeof *first);
    }
    team_run((height + STRIP_ROWS - 1) / STRIP_ROWS, smooth_strip, (void *)picture);
}
