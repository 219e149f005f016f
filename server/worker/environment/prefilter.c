// Random samples would turn a small sun into speckles. Instead every direction is counted once,
// through a quadtree of patches: small ones near the middle of a lobe and large ones far from it.
#include "worker/environment/prefilter.h"

#include <string.h>

#include "worker/environment/cube.h"

enum { FINEST_SIDE = 64, DEPTHS = 4, TILE_SIDE = 4, TILE_TEXELS = TILE_SIDE * TILE_SIDE };

#define PATCH_SHARE 0.3f // A patch's largest width, over its distance plus the lobe's width.

struct patch {
    float direction[3]; // Of the middle of its light, which keeps a sun in its place.
    float light[3];     // What it has above tree.least, times its area.
    float area, width;
    struct vec3 pull; // The sum of directions that `direction` comes from.
};

struct tree {
    float least[3]; // Light from every direction. It needs no blur, and so stays exact.
    struct patch *depths[DEPTHS]; // Finest first.
};

// Neighbouring texels, which share one walk through the tree.
struct tile {
    float x[TILE_TEXELS], y[TILE_TEXELS], z[TILE_TEXELS];
    float red[TILE_TEXELS], green[TILE_TEXELS], blue[TILE_TEXELS], weight[TILE_TEXELS];
    float middle[3], radius;
    float alpha; // The square of the roughness.
};

static void absorb(struct patch *patch, const struct patch *piece)
{
    for (size_t i = 0; i < 3; i++) {
        patch->light[i] += piece->light[i];
    }
    patch->area += piece->area;
    patch->pull = vec3_add(patch->pull, piece->pull);
}

static struct patch texel_patch(const struct tree *tree, const float *sharp, size_t face, size_t x,
                                size_t y)
{
    const float *color = &sharp[3 * cube_index(ENVIRONMENT_MAP_SIDE, face, x, y)];
    struct vec3 point = cube_point(ENVIRONMENT_MAP_SIDE, face, x, y);
    struct patch patch = {.area = (float)cube_solid_angle(ENVIRONMENT_MAP_SIDE, point)};
    double brightness = 1e-20; // So that black has a middle too.
    for (size_t i = 0; i < 3; i++) {
        patch.light[i] = (color[i] - tree->least[i]) * patch.area;
        brightness += color[i];
    }
    patch.pull = vec3_scale(point, brightness * patch.area / vec3_length(point));
    return patch;
}

static void grow_depth(struct tree *tree, const float *sharp, size_t depth)
{
    size_t side = FINEST_SIDE >> depth;
    tree->depths[depth] = memory_zeroed(cube_texels(side), sizeof(struct patch));
    for (size_t i = 0; i < cube_texels(side); i++) {
        struct patch *patch = &tree->depths[depth][i];
        for (size_t quarter = 0; quarter < 4; quarter++) {
            size_t face = i / (side * side);
            size_t x = 2 * (i % side) + quarter % 2, y = 2 * (i / side % side) + quarter / 2;
            struct patch piece = depth == 0
                                     ? texel_patch(tree, sharp, face, x, y)
                                     : tree->depths[depth - 1][cube_index(2 * side, face, x, y)];
            absorb(patch, &piece);
        }
        struct vec3 direction = vec3_unit(patch->pull);
        patch->direction[0] = (float)direction.x;
        patch->direction[1] = (float)direction.y;
        patch->direction[2] = (float)direction.z;
        patch->width = sqrtf(patch->area);
    }
}

static void grow_tree(struct tree *tree, const float *sharp)
{
    memcpy(tree->least, sharp, sizeof tree->least);
    for (size_t texel = 0; texel < cube_texels(ENVIRONMENT_MAP_SIDE); texel++) {
        for (size_t i = 0; i < 3; i++) {
            tree->least[i] = MIN(tree->least[i], sharp[3 * texel + i]);
        }
    }
    for (size_t depth = 0; depth < DEPTHS; depth++) {
        grow_depth(tree, sharp, depth);
    }
}

// The weight is GGX's distribution of half vectors times the cosine, seen along the normal.
static void shine(struct tile *restrict tile, const struct patch *restrict patch)
{
    float square = tile->alpha * tile->alpha;
    for (size_t i = 0; i < TILE_TEXELS; i++) {
        float cosine = tile->x[i] * patch->direction[0] + tile->y[i] * patch->direction[1] +
                       tile->z[i] * patch->direction[2];
        float spread = (1 - cosine) + square * (1 + cosine);
        float weight = (cosine + fabsf(cosine)) / (spread * spread);
        tile->red[i] += weight * patch->light[0];
        tile->green[i] += weight * patch->light[1];
        tile->blue[i] += weight * patch->light[2];
        tile->weight[i] += weight * patch->area;
    }
}

static float distance(const float a[3], const float b[3])
{
    float x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2];
    return sqrtf(x * x + y * y + z * z);
}

// `row` counts on from face to face.
static void gather(const struct tree *tree, size_t depth, size_t column, size_t row,
                   struct tile *tile)
{
    const struct patch *patch = &tree->depths[depth][row * (FINEST_SIDE >> depth) + column];
    float gap = distance(patch->direction, tile->middle) - tile->radius;
    if (gap > (float)M_SQRT2) { // Below the horizon of every texel.
        return;
    }
    if (depth == 0 || patch->width < PATCH_SHARE * (MAX(gap, 0) + tile->alpha)) {
        shine(tile, patch);
        return;
    }
    for (size_t quarter = 0; quarter < 4; quarter++) {
        gather(tree, depth - 1, 2 * column + quarter % 2, 2 * row + quarter / 2, tile);
    }
}

static void aim_tile(struct tile *tile, size_t side, size_t face, size_t left, size_t top)
{
    size_t column = left / TILE_SIDE, row = top / TILE_SIDE;
    struct vec3 middle = vec3_unit(cube_point(side / TILE_SIDE, face, column, row));
    tile->middle[0] = (float)middle.x;
    tile->middle[1] = (float)middle.y;
    tile->middle[2] = (float)middle.z;
    for (size_t i = 0; i < TILE_TEXELS; i++) {
        size_t x = left + i % TILE_SIDE, y = top + i / TILE_SIDE;
        struct vec3 direction = vec3_unit(cube_point(side, face, x, y));
        tile->x[i] = (float)direction.x;
        tile->y[i] = (float)direction.y;
        tile->z[i] = (float)direction.z;
        tile->radius = fmaxf(tile->radius, (float)vec3_length(vec3_sub(direction, middle)));
    }
}

static float *blur(const struct tree *tree, size_t side, float roughness)
{
    enum { ROOT_SIDE = FINEST_SIDE >> (DEPTHS - 1) };
    float *level = memory_resize(NULL, cube_texels(side), sizeof(float[3]));
    size_t tiles = side / TILE_SIDE;
    for (size_t number = 0; number < cube_texels(tiles); number++) {
        size_t face = number / (tiles * tiles);
        size_t left = number % tiles * TILE_SIDE, top = number / tiles % tiles * TILE_SIDE;
        struct tile tile = {.alpha = roughness * roughness};
        aim_tile(&tile, side, face, left, top);
        for (size_t root = 0; root < cube_texels(ROOT_SIDE); root++) {
            gather(tree, DEPTHS - 1, root % ROOT_SIDE, root / ROOT_SIDE, &tile);
        }
        for (size_t i = 0; i < TILE_TEXELS; i++) {
            float *out =
                &level[3 * cube_index(side, face, left + i % TILE_SIDE, top + i / TILE_SIDE)];
            out[0] = tree->least[0] + tile.red[i] / tile.weight[i];
            out[1] = tree->least[1] + tile.green[i] / tile.weight[i];
            out[2] = tree->least[2] + tile.blue[i] / tile.weight[i];
        }
    }
    return level;
}

// Spherical harmonics. Each factor is the square of a harmonic's constant, times 4 pi, times the
// share of its band that a cosine lobe lets through (1, 2/3 and 1/4).
static void find_irradiance(const struct tree *tree, float irradiance[9][3])
{
    static const double factors[9] = {1, 2, 2, 2, 3.75, 3.75, 3.75, 15 / 16.0, 5 / 16.0};
    double sums[9][3] = {0}, area = 0;
    for (size_t i = 0; i < cube_texels(FINEST_SIDE); i++) {
        const struct patch *patch = &tree->depths[0][i];
        double x = patch->direction[0], y = patch->direction[1], z = patch->direction[2];
        const double terms[9] = {1, x, y, z, x * y, y * z, x * z, x * x - y * y, 3 * z * z - 1};
        for (size_t row = 0; row < 9; row++) {
            for (size_t channel = 0; channel < 3; channel++) {
                sums[row][channel] += terms[row] * patch->light[channel];
            }
        }
        area += patch->area;
    }
    for (size_t row = 0; row < 9; row++) {
        for (size_t channel = 0; channel < 3; channel++) {
            irradiance[row][channel] = (float)(factors[row] * sums[row][channel] / area +
                                               (row == 0 ? tree->least[channel] : 0));
        }
    }
}

void prefilter_environment_map(struct environment_map *map)
{
    struct tree tree;
    grow_tree(&tree, map->levels[0]);
    find_irradiance(&tree, map->irradiance);
    for (size_t level = 1; level < ENVIRONMENT_MAP_LEVELS; level++) {
        map->levels[level] =
            blur(&tree, ENVIRONMENT_MAP_SIDE >> level, (float)level / (ENVIRONMENT_MAP_LEVELS - 1));
    }
    for (size_t depth = 0; depth < DEPTHS; depth++) {
        free(tree.depths[depth]);
    }
}
