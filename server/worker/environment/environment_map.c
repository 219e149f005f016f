// Each pixel of a panorama is thrown onto the cube, rather than looked up from it, so that even a
// sun of one pixel keeps its energy.
#include "worker/environment/environment_map.h"

#include "common/model/model_half.h"
#include "core/base/srgb.h"
#include "worker/environment/cube.h"
#include "worker/environment/prefilter.h"

// A smaller panorama is enlarged to this, which leaves no texel of the cube without a pixel.
enum { FEWEST_COLUMNS = 8 * ENVIRONMENT_MAP_SIDE, FEWEST_ROWS = FEWEST_COLUMNS / 2 };

struct panorama {
    size_t width, height;
    const uint8_t *pixels;
    bool half_float;
    float linear[256]; // For each value of 8 bits.
};

// Two neighbouring pixels, and the share of the second.
struct between {
    size_t first, second;
    float share;
};

struct column {
    struct between pixels;
    double x, y;
};

struct sum {
    double color[3], weight;
};

static void open_panorama(struct panorama *panorama, const struct model *model,
                          const struct model_image *image)
{
    *panorama = (struct panorama){.width = image->width,
                                  .height = image->height,
                                  .pixels = model_items(model, image->levels),
                                  .half_float = image->half_float};
    while (MAX(panorama->width, panorama->height) / 2 >= FEWEST_COLUMNS) {
        panorama->pixels += panorama->width * panorama->height * (image->half_float ? 8 : 4);
        panorama->width = MAX(panorama->width / 2, 1);
        panorama->height = MAX(panorama->height / 2, 1);
    }
    for (int i = 0; i < 256; i++) {
        panorama->linear[i] = (float)(image->srgb ? srgb_to_linear(i / 255.0) : i / 255.0);
    }
}

static float read_value(const struct panorama *panorama, size_t index)
{
    const uint16_t *halves = (const void *)panorama->pixels;
    return panorama->half_float ? model_half_to_float(halves[index])
                                : panorama->linear[panorama->pixels[index]];
}

// Where the middle of step `step` out of `steps` falls among `count` pixels.
static struct between find_between(size_t step, size_t steps, size_t count, bool wrap)
{
    double place = (step + 0.5) * count / steps + 0.5; // One too high, to stay above zero.
    size_t second = (size_t)place, last = count - 1;
    return (struct between){second > 0 ? second - 1 : (wrap ? last : 0),
                            second <= last ? second : (wrap ? 0 : last), (float)(place - second)};
}

static void read_row(const struct panorama *panorama, struct between rows, float *row)
{
    size_t stride = 4 * panorama->width;
    for (size_t i = 0; i < stride; i++) {
        row[i] = read_value(panorama, rows.first * stride + i);
    }
    for (size_t i = 0; rows.share > 0 && i < stride; i++) {
        row[i] += rows.share * (read_value(panorama, rows.second * stride + i) - row[i]);
    }
}

// Shares the colour among the four nearest texels of its face.
static void deposit(struct sum *sums, struct vec3 direction, const float color[3], double area)
{
    enum { SIDE = ENVIRONMENT_MAP_SIDE };
    struct cube_place place = cube_locate(direction);
    double x = (place.s + 1) * SIDE / 2 + 0.5, y = (place.t + 1) * SIDE / 2 + 0.5;
    int right = (int)x, below = (int)y;
    const int columns[2] = {MAX(right - 1, 0), MIN(right, SIDE - 1)};
    const int rows[2] = {MAX(below - 1, 0), MIN(below, SIDE - 1)};
    const double across[2] = {1 - (x - right), x - right}, down[2] = {1 - (y - below), y - below};
    for (size_t i = 0; i < 4; i++) {
        struct sum *sum = &sums[cube_index(SIDE, place.face, columns[i % 2], rows[i / 2])];
        double weight = area * across[i % 2] * down[i / 2];
        for (size_t channel = 0; channel < 3; channel++) {
            sum->color[channel] += weight * color[channel];
        }
        sum->weight += weight;
    }
}

static void project(const struct panorama *panorama, struct sum *sums)
{
    size_t width = MAX(panorama->width, FEWEST_COLUMNS);
    size_t height = MAX(panorama->height, FEWEST_ROWS);
    struct column *columns = memory_resize(NULL, width, sizeof *columns);
    for (size_t x = 0; x < width; x++) {
        double longitude = M_PI * (1 - (2.0 * x + 1) / width);
        columns[x] = (struct column){find_between(x, width, panorama->width, true), cos(longitude),
                                     sin(longitude)};
    }
    float *row = memory_zeroed(panorama->width, sizeof(float[4]));
    for (size_t y = 0; y < height; y++) {
        read_row(panorama, find_between(y, height, panorama->height, false), row);
        double from_top = M_PI * (y + 0.5) / height, radius = sin(from_top), z = cos(from_top);
        for (const struct column *column = columns; column < columns + width; column++) {
            const float *first = &row[4 * column->pixels.first];
            const float *second = &row[4 * column->pixels.second];
            float color[3];
            for (size_t i = 0; i < 3; i++) {
                color[i] = first[i] + column->pixels.share * (second[i] - first[i]);
            }
            deposit(sums, (struct vec3){radius * column->x, radius * column->y, z}, color, radius);
        }
    }
    free(row);
    free(columns);
}

void environment_map_from_image(struct environment_map *map, const struct model *model,
                                const struct model_image *image)
{
    struct panorama panorama;
    open_panorama(&panorama, model, image);
    size_t count = cube_texels(ENVIRONMENT_MAP_SIDE);
    struct sum *sums = memory_zeroed(count, sizeof *sums);
    project(&panorama, sums);

    float *sharp = memory_resize(NULL, count, sizeof(float[3]));
    for (size_t texel = 0; texel < count; texel++) {
        for (size_t i = 0; i < 3; i++) {
            sharp[3 * texel + i] = (float)(sums[texel].color[i] / sums[texel].weight);
        }
    }
    free(sums);
    map->levels[0] = sharp;
    prefilter_environment_map(map);
}

void environment_map_finish(struct environment_map *map)
{
    for (size_t level = 0; level < ENVIRONMENT_MAP_LEVELS; level++) {
        free(map->levels[level]);
        map->levels[level] = NULL;
    }
}
