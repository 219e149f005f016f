// The samples of a curved lens lie unevenly on the faces of a cube. Cells over a face say which
// pixels have samples there: Johnson and others, "The Irregular Z-Buffer", 2005.
#include "worker/raster/pass.h"
#include "worker/raster/pixel_rays.h"

#define FRONT_SLOPE 1.7f // The front face reaches this far, so that most lenses need no other.

enum { PIXELS_IN_CELL = 2, MOST_CELLS_TRIED = 256 };

static const cell no_pixels = {INT16_MAX, INT16_MAX, INT16_MAX, INT16_MAX};

static void make_room(struct raster_pass *pass)
{
    struct raster_band *band = pass->band;
    struct lens_grid *grid = &pass->grid;
    size_t samples = band->nearness.count;
    grid->tiles_across = pass->stride / TILE_COLUMNS;
    grid->tile_count = grid->tiles_across * ((band->rows + TILE_ROWS - 1) / TILE_ROWS);
    size_t tiles = (size_t)grid->tile_count + SIMD_LANES;
    ARRAY_REPLACE(band->lens_planes, 3 * samples + band->plane_size + 4 * tiles);
    grid->u = band->lens_planes.items;
    grid->v = grid->u + samples;
    grid->z = grid->v + samples;
    grid->faces = (int32_t *)(grid->z + samples);
    for (size_t i = 0; i < 4; i++) {
        grid->tiles[i] = grid->z + samples + band->plane_size + i * tiles;
    }
}

// Returns a bit for each lane's face.
SIMD_INLINE vint place_span(struct raster_pass *pass, int row, int x)
{
    const struct raster_params *params = &pass->view->params;
    struct lens_grid *grid = &pass->grid;
    const float focal = (float)pass->camera->fx;
    const int left = x + params->window.left;
    real3 centre = span_directions(&params->rays, left, pass->band->top + row);
    real3 steps[2] = {0};
    if (params->multisampled) {
        pixel_steps(&params->rays, left, pass->band->top + row, centre, steps);
    }
    vfloat aside = vmax(vabs(centre.x), vabs(centre.y));
    vint along_z = (centre.z * FRONT_SLOPE >= aside) | (-centre.z >= aside);
    vint along_x = ~along_z & (vabs(centre.x) == aside);
    vfloat forward = vselect(along_z, centre.z, vselect(along_x, centre.x, centre.y));
    vint seen = has_ray(centre) & (vlanes() + x < pass->band->width);
    vint faces = (~along_z & (4 + 2 * along_x)) - (forward < 0);
    size_t at = (size_t)row * (size_t)pass->stride + (size_t)x;
    vistore(grid->faces + at, faces | ~seen);
    for (int plane = 0; plane < pass->planes; plane++, at += pass->band->plane_size) {
        const float *offset = pass->offsets[plane];
        real3 d = add3(centre, add3(scale3(steps[0], offset[0]), scale3(steps[1], offset[1])));
        vfloat z = vturn(vselect(along_z, d.z, vselect(along_x, d.x, d.y)), forward);
        z = vmax(z, 0.5f * vabs(forward)); // A coarse lens's samples could stray off the face.
        vfloat scale = focal / z;
        vstore(grid->u + at, vselect(along_z, d.x, vselect(along_x, d.y, d.z)) * scale);
        vstore(grid->v + at,
               vturn(vselect(along_z, d.y, vselect(along_x, d.z, d.x)), forward) * scale);
        vstore(grid->z + at, z);
    }
    return seen & visplat(1) << faces;
}

void lens_grid_place(struct raster_pass *pass)
{
    make_room(pass);
    vint present = {0};
    for (int row = 0; row < pass->band->rows; row++) {
        for (int x = 0; x < pass->stride; x += SIMD_LANES) {
            present |= place_span(pass, row, x);
        }
    }
    pass->grid.present = 0;
    for (int i = 0; i < SIMD_LANES; i++) {
        pass->grid.present |= (unsigned)present[i];
    }
}

// Returns how many pixels the face has.
static int measure_tiles(struct raster_pass *pass)
{
    struct lens_grid *grid = &pass->grid;
    const vfloat none = vsplat(INFINITY);
    vfloat least_z = none, most_z = -none;
    float all[4] = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    int pixels = 0;
    for (int tile = 0; tile < grid->tile_count + SIMD_LANES; tile++) {
        vfloat low[2] = {none, none}, high[2] = {-none, -none};
        int top = tile / grid->tiles_across * TILE_ROWS, before = pixels;
        for (int row = top; row < MIN(top + TILE_ROWS, pass->band->rows); row++) {
            for (int x = 0; x < TILE_COLUMNS; x += SIMD_LANES) {
                int at = row * pass->stride + tile % grid->tiles_across * TILE_COLUMNS + x;
                vint own = viload(grid->faces + at) == pass->face.number;
                pixels += __builtin_popcount(vbits(own));
                for (int plane = 0; vbits(own) && plane < pass->planes;
                     plane++, at += pass->band->plane_size) {
                    // Other faces' samples become NaN, which these pass over.
                    vfloat u = (vfloat)(viload(grid->u + at) | ~own),
                           v = (vfloat)(viload(grid->v + at) | ~own);
                    vfloat z = (vfloat)(viload(grid->z + at) | ~own);
                    low[0] = vmin(u, low[0]), high[0] = vmax(u, high[0]);
                    low[1] = vmin(v, low[1]), high[1] = vmax(v, high[1]);
                    least_z = vmin(z, least_z), most_z = vmax(z, most_z);
                }
            }
        }
        for (int i = 0; i < 2; i++) {
            grid->tiles[i][tile] = pixels > before ? vleast(low[i]) : INFINITY;
            grid->tiles[i + 2][tile] = pixels > before ? vgreatest(high[i]) : -INFINITY;
            all[i] = MIN(all[i], grid->tiles[i][tile]);
            all[i + 2] = MAX(all[i + 2], grid->tiles[i + 2][tile]);
        }
    }
    pass->face.samples = (struct rectangle){all[0], all[1], all[2], all[3]};
    pass->face.least_z = vleast(least_z);
    pass->face.most_z = vgreatest(most_z);
    return pixels;
}

void lens_grid_index(struct raster_pass *pass)
{
    struct lens_grid *grid = &pass->grid;
    const struct rectangle *all = &pass->face.samples;
    float cells_wanted = (float)measure_tiles(pass) / PIXELS_IN_CELL;
    float width = all->right - all->left + 1e-3f, height = all->bottom - all->top + 1e-3f;
    grid->per_cell = MIN(sqrtf(cells_wanted / (width * height)), cells_wanted / MAX(width, height));
    grid->cells_across = (int)(width * grid->per_cell) + 2;
    grid->cells_down = (int)(height * grid->per_cell) + 2;
    ARRAY_RESIZE(pass->band->lens_cells, (size_t)grid->cells_across * (size_t)grid->cells_down);
    cell *cells = (cell *)pass->band->lens_cells.items;
    for (size_t i = 0; i < pass->band->lens_cells.count; i++) {
        cells[i] = no_pixels;
    }
    for (int row = 0; row < pass->band->rows; row++) {
        for (int x = 0; x < pass->band->width; x += SIMD_LANES) {
            size_t at = (size_t)row * (size_t)pass->stride + (size_t)x;
            unsigned own = vbits(viload(grid->faces + at) == pass->face.number);
            for (int plane = 0; own && plane < pass->planes;
                 plane++, at += pass->band->plane_size) {
                vfloat across = vfloor((vload(grid->u + at) - all->left) * grid->per_cell);
                vfloat down = vfloor((vload(grid->v + at) - all->top) * grid->per_cell);
                SIMD_SPILL(places, vround(vmad(down, (float)grid->cells_across, across)));
                cell pixel = {(int16_t)x, (int16_t)row, (int16_t)-x, (int16_t)-row};
                for (int i = 0; i < SIMD_LANES; i++, pixel += (cell){1, 0, -1, 0}) {
                    if (own >> i & 1) {
                        cells[places[i]] = cell_union(cells[places[i]], pixel);
                    }
                }
            }
        }
    }
}

bool lens_grid_find(const struct raster_pass *pass, struct rectangle extent,
                    struct pixel_box *pixels)
{
    const struct lens_grid *grid = &pass->grid;
    const struct rectangle *all = &pass->face.samples;
    int left = (int)((MAX(extent.left, all->left) - all->left) * grid->per_cell);
    int top = (int)((MAX(extent.top, all->top) - all->top) * grid->per_cell);
    int right = (int)((MIN(extent.right, all->right) - all->left) * grid->per_cell);
    int bottom = (int)((MIN(extent.bottom, all->bottom) - all->top) * grid->per_cell);
    if ((right - left + 1) * (bottom - top + 1) > MOST_CELLS_TRIED) {
        return false;
    }
    const cell *cells = (const cell *)pass->band->lens_cells.items;
    cell found = no_pixels;
    for (int row = top; row <= bottom; row++) {
        for (int column = left; column <= right; column++) {
            found = cell_union(found, cells[row * grid->cells_across + column]);
        }
    }
    *pixels = (struct pixel_box){found[0], found[1], -found[2], -found[3]};
    return true;
}
