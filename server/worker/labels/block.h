// A vector of a visibility buffer's pixels, four to a row so that their rays stay close.
#pragma once
#include "worker/labels/surface.h"
#include "worker/labels/visibility.h"

// A team's step is a strip of rows.
enum { BLOCK_COLUMNS = 4, BLOCK_ROWS = SIMD_LANES / BLOCK_COLUMNS, STRIP_ROWS = 16 };

// Lanes beyond the image repeat its last pixels.
struct block {
    vint columns, rows, pixels;
    vint instances, triangles;
    unsigned inside; // A bit for each lane that is within the image.
};

static inline int block_strips(const struct camera *camera)
{
    return (camera->height + STRIP_ROWS - 1) / STRIP_ROWS;
}

SIMD_INLINE struct block block_at(const struct visibility_buffer *visibility, int left, int top)
{
    const struct camera *camera = visibility->camera;
    const vint columns = vlanes() % BLOCK_COLUMNS + left, rows = vlanes() / BLOCK_COLUMNS + top;
    struct block block = {.columns = vimin(columns, visplat(camera->width - 1)),
                          .rows = vimin(rows, visplat(camera->height - 1))};
    block.pixels = block.rows * camera->width + block.columns;
    block.inside = vbits((columns == block.columns) & (rows == block.rows));
    vfloat samples[2];
    vgather2(visibility->samples, 2 * block.pixels, samples);
    block.instances = (vint)samples[0];
    block.triangles = (vint)samples[1];
    return block;
}

// They are 1 where nothing is seen.
SIMD_INLINE void block_ranges(const struct visibility_buffer *visibility, const struct block *block,
                              vhalf ranges[2])
{
    SIMD_SPILL(at, block->pixels);
    EACH_HALF(h)
    {
        vhalf own = {0};
#pragma GCC unroll 8
        for (int i = 0; i < HALF_LANES; i++) {
            own[i] = visibility->ranges[at[h * HALF_LANES + i]];
        }
        ranges[h] = hselect(hmask(vbits(block->instances != 0), h), own, hsplat(1));
    }
}
