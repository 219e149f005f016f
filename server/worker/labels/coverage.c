#include "worker/labels/coverage.h"

#include "core/base/simd.h"

// Lanes from `count` on are 0.
SIMD_INLINE vint load_some(const void *values, int count)
{
    if (count >= SIMD_LANES) {
        return viload(values);
    }
    vint some = {0};
    memcpy(&some, values, 4 * (size_t)count);
    return some;
}

// The spans of a row must come from left to right.
SIMD_INLINE void add_span(struct coverage *line, int x, unsigned bits)
{
    if (bits) {
        line->box.left = line->pixels > 0 ? line->box.left : x + __builtin_ctz(bits);
        line->box.right = x + 31 - __builtin_clz(bits);
        line->pixels += (uint64_t)__builtin_popcount(bits);
    }
}

struct coverage FOR_THIS_CPU(coverage_count)(const struct raster_band *band, int left)
{
    struct coverage all = {0};
    for (int i = 0; i < band->rows; i++) {
        const uint32_t *samples = band->primitives.items + (size_t)i * band->stride;
        struct coverage line = {.box = {.top = band->top + i, .bottom = band->top + i}};
        for (int x = 0; x < band->width; x += SIMD_LANES) {
            add_span(&line, left + x, vbits(viload(samples + x) != 0));
        }
        coverage_add(&all, line);
    }
    return all;
}

SIMD_INLINE vint may_occlude(const struct occluders *occluders, int x, int row)
{
    const struct shown *shown = &occluders->shown;
    const size_t pixel = (size_t)row * (size_t)shown->width + (size_t)x;
    vint ids = load_some(shown->ids + pixel, shown->width - x);
    vfloat depths = (vfloat)load_some(shown->depths + pixel, shown->width - x);
    return (ids != 0) & (ids != (int32_t)occluders->id) & (vabs(depths) <= occluders->reach) &
           (vlanes() <= occluders->box.right - x);
}

struct coverage FOR_THIS_CPU(coverage_find_occluders)(const struct occluders *occluders)
{
    const struct pixel_box box = occluders->box;
    struct coverage all = {0};
    for (int row = box.top; row <= box.bottom; row++) {
        struct coverage line = {.box = {.top = row, .bottom = row}};
        for (int x = box.left; x <= box.right; x += SIMD_LANES) {
            add_span(&line, x, vbits(may_occlude(occluders, x, row)));
        }
        coverage_add(&all, line);
    }
    return all;
}

void FOR_THIS_CPU(coverage_stencil)(const struct raster_stencil *stencil, struct raster_band *band)
{
    const struct occluders occluders = *(const struct occluders *)stencil;
    for (int i = 0; i < band->rows; i++) {
        float *nearness = band->nearness.items + (size_t)i * band->stride;
        for (int x = 0; x < band->width; x += SIMD_LANES) {
            vint wanted = may_occlude(&occluders, occluders.box.left + x, band->top + i);
            vstore(nearness + x, vselect(wanted, vload(nearness + x), vsplat(INFINITY)));
        }
    }
}

void FOR_THIS_CPU(coverage_find_runs)(const uint32_t *values, size_t stride, struct pixel_box box,
                                      bool alike, owned_runs *runs)
{
    for (int x = box.left; x <= box.right; x += SIMD_LANES) {
        const uint32_t *strip = values + (x - box.left);
        vint above = {0}, tops = {0};
        for (int row = box.top; row <= box.bottom + 1; row++) {
            vint own = row <= box.bottom
                           ? load_some(strip + (size_t)(row - box.top) * stride, box.right + 1 - x)
                           : (vint){0};
            own = alike ? own != 0 : own;
            EACH_LANE (lane, vbits((own != above) & (above != 0))) {
                ARRAY_PUSH(*runs,
                           (struct owned_run){(uint32_t)above[lane],
                                              {(uint16_t)(x + (int)lane), (uint16_t)tops[lane],
                                               (uint16_t)(row - tops[lane])}});
            }
            tops = viselect(own != above, visplat(row), tops);
            above = own;
        }
    }
}
