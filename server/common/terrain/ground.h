// A height field with layers, in tiles that never change once a snapshot has them.
#pragma once
#include <stdbool.h>

#include "core/base/box.h"
#include "core/base/memory.h"

// A tile also has its neighbours' next samples, for normals.
enum { TILE_SQUARES = 64, TILE_SIDE = TILE_SQUARES + 3 };

struct tile {
    uint64_t serial; // Of its contents; unique on a server.
    float low, high;
    uint32_t crc;
    // By row, then column, from one before the tile's first. Past the terrain's edge they repeat
    // it.
    float heights[TILE_SIDE][TILE_SIDE];
    uint8_t layers[TILE_SIDE][TILE_SIDE];
};

// In the world's x and y.
struct rect {
    double low[2], high[2];
};

// Of samples, tiles, sites or cells, along x and y. Inclusive; empty if inside out.
struct patch {
    int low[2], high[2];
};

struct grid {
    int samples[2];
    double step[2];
    struct vec3 corner; // Where the first sample is at a height of 0.
};

struct ground {
    struct grid grid;
    const uint8_t *arena;
    const uint64_t *tiles; // The offsets of those in `window`, row by row.
    struct patch window;
};

static inline int patch_side(struct patch patch, int axis)
{
    return MAX(patch.high[axis] - patch.low[axis] + 1, 0);
}

static inline size_t patch_count(struct patch patch)
{
    return (size_t)patch_side(patch, 0) * (size_t)patch_side(patch, 1);
}

static inline size_t patch_index(struct patch patch, int x, int y)
{
    return (size_t)(y - patch.low[1]) * (size_t)patch_side(patch, 0) + (size_t)(x - patch.low[0]);
}

// NOLINTBEGIN(bugprone-macro-parentheses): `x` and `y` are being declared.
#define PATCH_EACH(patch, x, y)                             \
    for (int y = (patch).low[1]; y <= (patch).high[1]; y++) \
        for (int x = (patch).low[0]; x <= (patch).high[0]; x++)
// NOLINTEND(bugprone-macro-parentheses)

struct patch patch_meet(struct patch a, struct patch b);
struct patch patch_grown(struct patch patch, int by);

// Those of `counts` squares of size `step`, from `start` on, that the rectangle meets.
struct patch patch_under(struct rect rect, const double start[2], const double step[2],
                         const int counts[2]);

struct rect rect_grown(struct rect rect, double by);
bool rect_meets(struct rect a, struct rect b);

static inline struct rect rect_of(struct box box)
{
    return (struct rect){{box.low.x, box.low.y}, {box.high.x, box.high.y}};
}

static inline struct box rect_raised(struct rect rect, double low, double high)
{
    return (struct box){{rect.low[0], rect.low[1], low}, {rect.high[0], rect.high[1], high}};
}

struct patch grid_samples(const struct grid *grid);
struct patch grid_tiles(const struct grid *grid);
struct patch grid_tiles_under(const struct grid *grid, struct rect rect);
struct rect grid_rect(const struct grid *grid, struct patch samples);

// The samples at the corners of some tiles' squares.
struct patch grid_samples_of(const struct grid *grid, struct patch tiles);

// The tiles that have a copy of any of these samples.
struct patch grid_tiles_holding(const struct grid *grid, struct patch samples);

static inline const struct tile *ground_tile(const struct ground *ground, int x, int y)
{
    return (const void *)(ground->arena + ground->tiles[patch_index(ground->window, x, y)]);
}

// The layer of a triangle whose corners have these.
static inline uint8_t ground_layer_of(uint8_t a, uint8_t b, uint8_t c)
{
    return a == b || a == c ? a : b == c ? b : MAX(a, MAX(b, c));
}

struct ground_point {
    double height; // Above the grid's corner.
    struct vec3 normal;
    int layer;
};

// False off the terrain.
bool ground_at(const struct ground *ground, double x, double y, struct ground_point *point);

// The box in the world that holds some tiles.
struct box ground_bounds(const struct ground *ground, struct patch tiles);

// A patch of samples, row by row.
struct samples {
    struct patch patch;
    float *heights;
    uint8_t *layers;
};

// Makes room for them; free(samples.heights) ends it.
struct samples samples_create(struct patch patch);
void ground_read(const struct ground *ground, const struct samples *samples);

// Copies those of the samples that tile (x, y) has into it, and measures it. Its serial is left.
void tile_take(struct tile *tile, const struct grid *grid, int x, int y,
               const struct samples *samples);

uint32_t ground_crc(const struct ground *ground);
