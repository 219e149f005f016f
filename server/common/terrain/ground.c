#include "common/terrain/ground.h"

#include <isa-l/crc.h>

struct patch patch_meet(struct patch a, struct patch b)
{
    return (struct patch){{MAX(a.low[0], b.low[0]), MAX(a.low[1], b.low[1])},
                          {MIN(a.high[0], b.high[0]), MIN(a.high[1], b.high[1])}};
}

struct patch patch_grown(struct patch patch, int by)
{
    return (struct patch){{patch.low[0] - by, patch.low[1] - by},
                          {patch.high[0] + by, patch.high[1] + by}};
}

struct patch patch_under(struct rect rect, const double start[2], const double step[2],
                         const int counts[2])
{
    struct patch patch;
    for (int axis = 0; axis < 2; axis++) {
        double low = (rect.low[axis] - start[axis]) / step[axis],
               high = (rect.high[axis] - start[axis]) / step[axis];
        patch.low[axis] = (int)fmin(fmax(ceil(low - 1e-6) - 1, 0), counts[axis]);
        patch.high[axis] = (int)fmax(fmin(floor(high + 1e-6), counts[axis] - 1), -1);
    }
    return patch;
}

struct rect rect_grown(struct rect rect, double by)
{
    return (struct rect){{rect.low[0] - by, rect.low[1] - by},
                         {rect.high[0] + by, rect.high[1] + by}};
}

bool rect_meets(struct rect a, struct rect b)
{
    return a.low[0] <= b.high[0] && b.low[0] <= a.high[0] && a.low[1] <= b.high[1] &&
           b.low[1] <= a.high[1];
}

struct patch grid_samples(const struct grid *grid)
{
    return (struct patch){{0, 0}, {grid->samples[0] - 1, grid->samples[1] - 1}};
}

struct patch grid_tiles(const struct grid *grid)
{
    return (struct patch){
        {0, 0}, {(grid->samples[0] - 2) / TILE_SQUARES, (grid->samples[1] - 2) / TILE_SQUARES}};
}

struct patch grid_tiles_under(const struct grid *grid, struct rect rect)
{
    struct patch all = grid_tiles(grid);
    return patch_under(rect, (double[]){grid->corner.x, grid->corner.y},
                       (double[]){grid->step[0] * TILE_SQUARES, grid->step[1] * TILE_SQUARES},
                       (int[]){patch_side(all, 0), patch_side(all, 1)});
}

struct rect grid_rect(const struct grid *grid, struct patch samples)
{
    return (struct rect){{grid->corner.x + samples.low[0] * grid->step[0],
                          grid->corner.y + samples.low[1] * grid->step[1]},
                         {grid->corner.x + samples.high[0] * grid->step[0],
                          grid->corner.y + samples.high[1] * grid->step[1]}};
}

struct patch grid_samples_of(const struct grid *grid, struct patch tiles)
{
    return patch_meet(
        (struct patch){{tiles.low[0] * TILE_SQUARES, tiles.low[1] * TILE_SQUARES},
                       {(tiles.high[0] + 1) * TILE_SQUARES, (tiles.high[1] + 1) * TILE_SQUARES}},
        grid_samples(grid));
}

struct patch grid_tiles_holding(const struct grid *grid, struct patch samples)
{
    return patch_meet(
        (struct patch){
            {(samples.low[0] - 2) / TILE_SQUARES, (samples.low[1] - 2) / TILE_SQUARES},
            {(samples.high[0] + 1) / TILE_SQUARES, (samples.high[1] + 1) / TILE_SQUARES}},
        grid_tiles(grid));
}

bool ground_at(const struct ground *ground, double x, double y, struct ground_point *point)
{
    const struct grid *grid = &ground->grid;
    const double edge = 1e-7; // A point on the rim may have been rounded outwards.
    double u = (x - grid->corner.x) / grid->step[0], v = (y - grid->corner.y) / grid->step[1];
    if (!(u >= -edge && v >= -edge && u <= grid->samples[0] - 1 + edge &&
          v <= grid->samples[1] - 1 + edge)) {
        return false;
    }
    int i = MIN((int)u, grid->samples[0] - 2), j = MIN((int)v, grid->samples[1] - 2);
    const struct tile *tile = ground_tile(ground, i / TILE_SQUARES, j / TILE_SQUARES);
    u -= i, v -= j;
    i = i % TILE_SQUARES + 1, j = j % TILE_SQUARES + 1;
    // The corner that is off the diagonal.
    int side_i = i + (u >= v), side_j = j + (u < v);
    double first = tile->heights[j][i], side = tile->heights[side_j][side_i],
           last = tile->heights[j + 1][i + 1];
    double along_x = u >= v ? side - first : last - side,
           along_y = u >= v ? last - side : side - first;
    *point = (struct ground_point){
        .height = first + along_x * u + along_y * v,
        .normal = vec3_unit((struct vec3){-along_x / grid->step[0], -along_y / grid->step[1], 1}),
        .layer = ground_layer_of(tile->layers[j][i], tile->layers[side_j][side_i],
                                 tile->layers[j + 1][i + 1])};
    return true;
}

struct box ground_bounds(const struct ground *ground, struct patch tiles)
{
    float low = INFINITY, high = -INFINITY;
    PATCH_EACH (tiles, x, y) {
        low = MIN(low, ground_tile(ground, x, y)->low);
        high = MAX(high, ground_tile(ground, x, y)->high);
    }
    const struct grid *grid = &ground->grid;
    return rect_raised(grid_rect(grid, grid_samples_of(grid, tiles)), grid->corner.z + low,
                       grid->corner.z + high);
}

struct samples samples_create(struct patch patch)
{
    float *heights = memory_zeroed(patch_count(patch) + 1, sizeof(float) + 1);
    return (struct samples){
        .patch = patch, .heights = heights, .layers = (uint8_t *)(heights + patch_count(patch))};
}

void ground_read(const struct ground *ground, const struct samples *samples)
{
    struct patch tiles = grid_tiles_holding(&ground->grid, samples->patch);
    PATCH_EACH (tiles, x, y) {
        const struct tile *tile = ground_tile(ground, x, y);
        struct patch shared = patch_meet(
            grid_samples_of(&ground->grid, (struct patch){{x, y}, {x, y}}), samples->patch);
        PATCH_EACH (shared, i, j) {
            size_t index = patch_index(samples->patch, i, j);
            samples->heights[index] =
                tile->heights[j - y * TILE_SQUARES + 1][i - x * TILE_SQUARES + 1];
            samples->layers[index] =
                tile->layers[j - y * TILE_SQUARES + 1][i - x * TILE_SQUARES + 1];
        }
    }
}

static void measure(struct tile *tile)
{
    float lows[TILE_SQUARES + 1], highs[TILE_SQUARES + 1];
    for (int j = 1; j <= TILE_SQUARES + 1; j++) {
        for (int i = 0; i <= TILE_SQUARES; i++) {
            float height = tile->heights[j][i + 1];
            lows[i] = j == 1 || height < lows[i] ? height : lows[i];
            highs[i] = j == 1 || height > highs[i] ? height : highs[i];
        }
    }
    tile->low = INFINITY;
    tile->high = -INFINITY;
    for (int i = 0; i <= TILE_SQUARES; i++) {
        tile->low = MIN(tile->low, lows[i]);
        tile->high = MAX(tile->high, highs[i]);
    }
    tile->crc = crc32_gzip_refl(0, (const uint8_t *)tile->heights, sizeof tile->heights);
    tile->crc = crc32_gzip_refl(tile->crc, (const uint8_t *)tile->layers, sizeof tile->layers);
}

void tile_take(struct tile *tile, const struct grid *grid, int x, int y,
               const struct samples *samples)
{
    const struct patch *patch = &samples->patch;
    for (int row = 0; row < TILE_SIDE; row++) {
        int j = MAX(MIN(y * TILE_SQUARES + row - 1, grid->samples[1] - 1), 0);
        for (int column = 0; column < TILE_SIDE && j >= patch->low[1] && j <= patch->high[1];
             column++) {
            int i = MAX(MIN(x * TILE_SQUARES + column - 1, grid->samples[0] - 1), 0);
            if (i >= patch->low[0] && i <= patch->high[0]) {
                tile->heights[row][column] = samples->heights[patch_index(*patch, i, j)];
                tile->layers[row][column] = samples->layers[patch_index(*patch, i, j)];
            }
        }
    }
    measure(tile);
}

uint32_t ground_crc(const struct ground *ground)
{
    uint32_t crc =
        crc32_gzip_refl(0, (const uint8_t *)ground->grid.samples, sizeof ground->grid.samples);
    PATCH_EACH (ground->window, x, y) {
        crc = crc32_gzip_refl(crc, (const uint8_t *)&ground_tile(ground, x, y)->crc, sizeof crc);
    }
    return crc;
}
