// Each material gets a tile: the rectangle of texels that its meshes reach, with the texture's
// wrapping and the material's colour worked in. A material without a texture is one texel.
#include "daemon/arrange/atlas.h"

#include "core/base/srgb.h"

enum { BORDER = 4, MOST_HALVINGS = 64 };
#define ROUNDING 1e-3 // Coordinates this far outside 0..1 are not taken to wrap.

struct tile {
    const struct model_material *material; // NULL if no part uses it.
    const struct model_image *image;       // Or NULL.
    double low[2], high[2];                // Of the coordinates that are sampled.

    double density[2];        // Texels in one repeat of the texture.
    double first[2], size[2]; // Whole texels, with the border.
    double corner[2];         // In the atlas.
};

static void sampled_at(const struct model *model, const struct tile *tile,
                       const struct model_mesh *mesh, size_t vertex, double uv[2])
{
    const struct model_texture *texture = &tile->material->textures[MODEL_SLOT_COLOR];
    uv[0] = uv[1] = 0.5;
    if (tile->image) {
        static const float origin[2];
        struct model_span set = mesh->uv[texture->uv_set];
        const float *own =
            set.count > 0 ? (const float *)model_items(model, set) + 2 * vertex : origin;
        for (int axis = 0; axis < 2; axis++) {
            const float *row = texture->transform[axis];
            uv[axis] = (double)row[0] * own[0] + (double)row[1] * own[1] + row[2];
        }
    }
}

static struct tile *tile_of(const struct atlas *atlas, const struct model_mesh *mesh)
{
    return &atlas->tiles[atlas->soup->paint ? 0 : mesh->material];
}

static const struct model *image_holder(const struct soup *soup)
{
    return soup->picture ? soup->picture : soup->model;
}

// Returns how many tiles there are, or 0 if none has a texture.
static size_t measure_tiles(struct atlas *atlas)
{
    const struct model *model = atlas->soup->model;
    const struct model *holder = image_holder(atlas->soup);
    const struct model_image *images = model_items(holder, holder->images);
    size_t count = 0;
    bool textured = false;
    for (size_t part = 0; part < model->parts.count; part++) {
        const struct model_mesh *mesh = soup_mesh(atlas->soup, part);
        struct tile *tile = tile_of(atlas, mesh);
        if (!tile->material) {
            const struct model_material *material = soup_material(atlas->soup, mesh);
            uint32_t image = material->textures[MODEL_SLOT_COLOR].image;
            *tile = (struct tile){.material = material,
                                  .image = image == MODEL_NONE ? NULL : &images[image],
                                  .low = {INFINITY, INFINITY},
                                  .high = {-INFINITY, -INFINITY}};
            textured |= tile->image != NULL;
            count++;
        }
        for (size_t vertex = 0; vertex < mesh->positions.count; vertex++) {
            double uv[2];
            sampled_at(model, tile, mesh, vertex, uv);
            for (int axis = 0; axis < 2; axis++) {
                tile->low[axis] = fmin(tile->low[axis], uv[axis]);
                tile->high[axis] = fmax(tile->high[axis], uv[axis]);
            }
        }
    }
    return textured ? count : 0;
}

static void size_tile(struct tile *tile, int halvings, bool alone)
{
    // A model's only texture is kept whole, so that its coordinates stay as they are.
    bool whole = alone && fmin(tile->low[0], tile->low[1]) >= -ROUNDING &&
                 fmax(tile->high[0], tile->high[1]) <= 1 + ROUNDING;
    for (int axis = 0; axis < 2; axis++) {
        double side = !tile->image ? 1 : axis ? tile->image->height : tile->image->width;
        double density = ldexp(side, -halvings);
        tile->density[axis] = density = density >= 1 ? floor(density) : density;
        tile->first[axis] = whole ? 0 : floor(tile->low[axis] * density) - BORDER;
        tile->size[axis] =
            whole ? ceil(density) : ceil(tile->high[axis] * density) + BORDER - tile->first[axis];
    }
}

static int compare_tallest_first(const void *left, const void *right)
{
    const struct tile *a = *(struct tile *const *)left, *b = *(struct tile *const *)right;
    return a->size[1] != b->size[1] ? ORDER_OF(b->size[1], a->size[1]) : ORDER_OF(a, b);
}

// Lays the tiles out in rows. False if they do not fit.
static bool pack(struct atlas *atlas, struct tile **tiles, size_t count, int halvings)
{
    double area = 0, row_width = 0;
    for (size_t i = 0; i < count; i++) {
        size_tile(tiles[i], halvings, count == 1);
        area += tiles[i]->size[0] * tiles[i]->size[1];
        row_width = fmax(row_width, tiles[i]->size[0]);
    }
    row_width = fmax(row_width, fmin(1.2 * sqrt(area), ATLAS_MAX_SIDE));
    memory_sort((void *)tiles, count, sizeof *tiles, compare_tallest_first);
    double x = 0, y = 0, width = 0, height = 0;
    for (size_t i = 0; i < count; i++) {
        if (x + tiles[i]->size[0] > row_width) {
            x = 0;
            y = height;
        }
        tiles[i]->corner[0] = x;
        tiles[i]->corner[1] = y;
        x += tiles[i]->size[0];
        width = fmax(width, x);
        height = fmax(height, y + tiles[i]->size[1]);
    }
    if (!(fmax(width, height) <= ATLAS_MAX_SIDE)) {
        return false;
    }
    atlas->width = (uint32_t)width;
    atlas->height = (uint32_t)height;
    return true;
}

static size_t wrapped(double texel, uint32_t side, enum model_wrap wrap)
{
    double period = wrap == MODEL_WRAP_MIRROR ? 2.0 * side : side;
    if (wrap != MODEL_WRAP_CLAMP) {
        texel -= period * floor(texel / period);
        texel = texel >= side ? period - 1 - texel : texel;
    }
    return (size_t)fmin(fmax(texel, 0), side - 1);
}

static void paint(struct atlas *atlas, const struct tile *tile, int halvings)
{
    static const uint8_t white[4] = {255, 255, 255, 255};
    const uint8_t *source = white;
    uint32_t width = 1, height = 1;
    if (tile->image) {
        source = model_items(image_holder(atlas->soup), tile->image->levels);
        width = tile->image->width;
        height = tile->image->height;
    }
    for (int level = 0; level < halvings && MAX(width, height) > 1; level++) {
        source += 4 * (size_t)width * height;
        width = MAX(width / 2, 1);
        height = MAX(height / 2, 1);
    }
    const struct model_material *material = tile->material;
    atlas->has_alpha |= material->alpha != MODEL_ALPHA_OPAQUE;
    uint8_t tinted[4][256];
    for (int value = 0; value < 256; value++) {
        for (int channel = 0; channel < 3; channel++) {
            double light = srgb_to_linear(value / 255.0) * material->color[channel];
            tinted[channel][value] =
                (uint8_t)lround(255 * srgb_from_linear(fmin(fmax(light, 0), 1)));
        }
        double alpha = fmin(fmax((double)value * material->color[3], 0), 255);
        tinted[3][value] = material->alpha == MODEL_ALPHA_OPAQUE ? 255 : (uint8_t)lround(alpha);
    }
    const struct model_texture *texture = &material->textures[MODEL_SLOT_COLOR];
    for (size_t y = 0; y < (size_t)tile->size[1]; y++) {
        const uint8_t *row =
            source +
            4 * (size_t)width * wrapped(tile->first[1] + (double)y, height, texture->wrap_v);
        uint8_t *out = atlas->pixels +
                       4 * (((size_t)tile->corner[1] + y) * atlas->width + (size_t)tile->corner[0]);
        for (size_t x = 0; x < (size_t)tile->size[0]; x++) {
            const uint8_t *texel =
                row + 4 * wrapped(tile->first[0] + (double)x, width, texture->wrap_u);
            for (int channel = 0; channel < 4; channel++) {
                *out++ = tinted[channel][texel[channel]];
            }
        }
    }
}

bool atlas_init(struct atlas *atlas, const struct soup *soup, struct error *err)
{
    size_t materials = soup->model->materials.count;
    *atlas = (struct atlas){.soup = soup, .tiles = memory_zeroed(materials, sizeof(struct tile))};
    size_t count = measure_tiles(atlas);
    if (count == 0) {
        return true;
    }
    struct tile **tiles = (struct tile **)memory_zeroed(count, sizeof *tiles);
    bool light = false;
    for (size_t i = 0, used = 0; i < materials; i++) {
        if (atlas->tiles[i].material) {
            tiles[used++] = &atlas->tiles[i];
            light |= atlas->tiles[i].image && atlas->tiles[i].image->half_float;
        }
    }
    int halvings = 0;
    while (halvings < MOST_HALVINGS && !pack(atlas, tiles, count, halvings)) {
        halvings++;
    }
    bool ok = !light && halvings < MOST_HALVINGS;
    if (ok) {
        atlas->reduced = halvings > 0;
        atlas->pixels = memory_zeroed((size_t)atlas->width * atlas->height, 4);
        for (size_t i = 0; i < count; i++) {
            paint(atlas, tiles[i], halvings);
        }
    }
    free((void *)tiles);
    return ok || error_fail(err, ERROR_LIMIT_EXCEEDED,
                            "the model's colours do not fit one 8-bit texture of %d pixels a side",
                            ATLAS_MAX_SIDE);
}

void atlas_finish(struct atlas *atlas)
{
    free(atlas->pixels);
    free(atlas->tiles);
    *atlas = (struct atlas){0};
}

void atlas_locate(const struct atlas *atlas, const struct model_mesh *mesh, size_t vertex,
                  double uv[2])
{
    const struct tile *tile = tile_of(atlas, mesh);
    sampled_at(atlas->soup->model, tile, mesh, vertex, uv);
    for (int axis = 0; axis < 2; axis++) {
        double texel = uv[axis] * tile->density[axis] - tile->first[axis] + tile->corner[axis];
        uv[axis] = texel / (axis ? atlas->height : atlas->width);
    }
}
