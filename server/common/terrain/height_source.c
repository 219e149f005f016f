#include "common/terrain/height_source.h"

#include <string.h>

#include "core/base/random.h"
#include "proto/limits.h"

// The slopes at the corners of one square of gradient noise.
struct noise_square {
    int64_t x, y;
    double slopes[4][2];
};

static void enter_square(struct noise_square *square, uint64_t salt, int64_t x, int64_t y)
{
    square->x = x;
    square->y = y;
    for (int i = 0; i < 4; i++) {
        uint64_t stream = salt + (uint64_t)(x + i % 2) * 0x632be59bd9b4e019u +
                          (uint64_t)(y + i / 2) * 0xd1b54a32d192ed03u;
        square->slopes[i][0] = random_next(&stream) - 0.5;
        square->slopes[i][1] = random_next(&stream) - 0.5;
    }
}

static double fade(double t)
{
    return t * t * t * (t * (6 * t - 15) + 10);
}

// Each octave stays within -0.5 to 0.5.
static void fill_noise(const struct height_source *height_source, const struct grid *grid, int row,
                       float *heights)
{
    double share = 0.5 / (1 - ldexp(1, -height_source->octaves));
    memset(heights, 0, (size_t)grid->samples[0] * sizeof *heights);
    for (int octave = 0; octave < height_source->octaves; octave++) {
        uint64_t salt = random_stream(height_source->seed, (uint32_t)octave), stream = salt;
        double frequency = ldexp(1.5, octave) / height_source->scale,
               strength = height_source->height * ldexp(share, -octave);
        double start = random_next(&stream);
        double y =
            (row - (grid->samples[1] - 1) / 2.0) * grid->step[1] * frequency + random_next(&stream);
        double v = y - floor(y), up = fade(v);
        struct noise_square square = {.x = INT64_MIN};
        for (int column = 0; column < grid->samples[0]; column++) {
            double x = (column - (grid->samples[0] - 1) / 2.0) * grid->step[0] * frequency + start,
                   u = x - floor(x), at[4];
            if ((int64_t)floor(x) != square.x) {
                enter_square(&square, salt, (int64_t)floor(x), (int64_t)floor(y));
            }
            for (int i = 0; i < 4; i++) {
                at[i] = square.slopes[i][0] * (u - (i & 1)) + square.slopes[i][1] * (v - (i >> 1));
            }
            double across = fade(u), below = at[0] + (at[1] - at[0]) * across,
                   above = at[2] + (at[3] - at[2]) * across;
            heights[column] += (float)(strength * (below + (above - below) * up));
        }
    }
}

static bool fill_row(const struct height_source *height_source, const struct grid *grid,
                     int layer_count, int row, const struct samples *strip, struct error *err)
{
    size_t width = (size_t)grid->samples[0];
    float *heights = strip->heights + patch_index(strip->patch, 0, row);
    uint8_t *layers = strip->layers + patch_index(strip->patch, 0, row);
    if (height_source->heights.data) {
        memcpy(heights, height_source->heights.data + (size_t)row * width * sizeof(float),
               width * sizeof(float));
    } else {
        fill_noise(height_source, grid, row, heights);
    }
    if (height_source->layers.data) {
        memcpy(layers, height_source->layers.data + (size_t)row * width, width);
    }
    for (size_t i = 0; i < width; i++) {
        if (!(fabsf(heights[i]) <= LIMIT_COORDINATE)) {
            return error_fail(err, ERROR_INVALID_ARGUMENT,
                              "heights[%d, %zu] is %g; it must be within %g m", row, i, heights[i],
                              LIMIT_COORDINATE);
        }
        if (layers[i] >= layer_count) {
            return error_fail(err, ERROR_INVALID_ARGUMENT,
                              "layer_map[%d, %zu] is %d, but the layers are 0 to %d", row, i,
                              layers[i], layer_count - 1);
        }
    }
    return true;
}

struct tile *height_source_build(const struct height_source *height_source, const struct grid *grid,
                                 int layer_count, struct error *err)
{
    struct patch all = grid_tiles(grid);
    struct tile *tiles = memory_zeroed(patch_count(all), sizeof *tiles);
    bool ok = true;
    for (int y = 0; ok && y <= all.high[1]; y++) {
        struct patch own = grid_samples_of(grid, (struct patch){{0, y}, {all.high[0], y}});
        struct samples strip = samples_create(patch_meet(patch_grown(own, 1), grid_samples(grid)));
        for (int row = strip.patch.low[1]; ok && row <= strip.patch.high[1]; row++) {
            ok = fill_row(height_source, grid, layer_count, row, &strip, err);
        }
        for (int x = 0; ok && x <= all.high[0]; x++) {
            tile_take(&tiles[patch_index(all, x, y)], grid, x, y, &strip);
        }
        free(strip.heights);
    }
    if (!ok) {
        free(tiles);
    }
    return ok ? tiles : NULL;
}
