#include "worker/raster/raster.h"

#include "worker/raster/kernels.h"

enum { BAND_SAMPLES = 40 << 10, FEWEST_ROWS = 16, TREELESS_TRIANGLES = 32 };

void raster_view_begin(struct raster_view *view, const struct raster_params *params)
{
    const struct pixel_box *window = &params->window;
    view->params = *params;
    view->first_offset = params->multisampled ? 0 : RASTER_SAMPLES;
    view->planes = RASTER_SAMPLES + params->centres - view->first_offset;
    // Labels must not change a picture, so the centres of a multisampled one do not count.
    int row_samples = (window->right - window->left + 1) * (params->multisampled ? 2 : 1);
    view->band_rows = MAX(BAND_SAMPLES / row_samples / FEWEST_ROWS, 2) * FEWEST_ROWS;
    view->band_rows = MIN(view->band_rows, 1 << 12);
    view->bands = (window->bottom - window->top) / view->band_rows + 1;
    view->items.count = view->solid_count = 0;
}

void raster_view_add(struct raster_view *view, struct draw_item *item)
{
    struct mesh *mesh = item->mesh;
    if (!mesh->clusters && mesh->shape.triangle_count > TREELESS_TRIANGLES) {
        FASTEST(clusters_build)(mesh);
        view->trees_built += !mesh->owned;
    }
    ARRAY_PUSH(view->items, item);
    view->solid_count += !item->blended;
}

struct ranked {
    double furthest;
    struct draw_item *item;
};

static int compare_ranks(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return a->furthest != b->furthest ? ORDER_OF(a->furthest, b->furthest)
                                      : ORDER_OF(a->item, b->item);
}

// What is drawn first hides the rest, which is then culled. Labels take the items in the same order
// whether or not they are drawn along with colour.
static void sort_items(struct raster_view *view)
{
    size_t count = view->items.count;
    struct ranked *ranks = memory_resize(NULL, count + 1, sizeof *ranks);
    bool orthographic = camera_is_orthographic(view->params.rays.camera);
    for (size_t i = 0; i < count; i++) {
        struct draw_item *item = view->items.items[i];
        double distance = orthographic ? item->centre.z : vec3_length(item->centre);
        ranks[i] =
            (struct ranked){item->material.blended ? INFINITY : distance + item->radius, item};
    }
    memory_sort(ranks, count, sizeof *ranks, compare_ranks);
    for (size_t i = 0; i < count; i++) {
        view->items.items[i] = ranks[i].item;
    }
    free(ranks);
}

void raster_view_end(struct raster_view *view)
{
    sort_items(view);
    size_t stride = view->sphere_stride = view->items.count + RASTER_WIDEST;
    ARRAY_RESIZE(view->spheres, 4 * stride);
    memset(view->spheres.items, 0, view->spheres.count * sizeof(float));
    for (size_t i = 0; i < view->items.count; i++) {
        const struct draw_item *item = view->items.items[i];
        const double sphere[] = {item->centre.x, item->centre.y, item->centre.z,
                                 item->radius + 2e-6 * (item->radius + vec3_length(item->centre))};
        for (size_t k = 0; k < 4; k++) {
            view->spheres.items[k * stride + i] = (float)sphere[k];
        }
    }
}

void raster_view_set(struct raster_view *view, const struct raster_params *params,
                     struct draw_list *list)
{
    raster_view_begin(view, params);
    ARRAY_EACH (list->items, item) {
        raster_view_add(view, item);
    }
    raster_view_end(view);
}

void raster_view_finish(struct raster_view *view)
{
    free(view->items.items);
    free(view->spheres.items);
    *view = (struct raster_view){.trees_built = view->trees_built};
}

void raster_draw(struct raster_band *band, const struct raster_view *view, int top, int end)
{
    band->top = top;
    band->rows = end - top;
    band->width = view->params.window.right - view->params.window.left + 1;
    // An odd number of cache lines, so that a column does not crowd one set of the cache.
    band->stride = round_up((size_t)band->width, RASTER_WIDEST) | RASTER_WIDEST;
    band->plane_size = band->stride * (size_t)band->rows;
    ARRAY_REPLACE(band->nearness, band->plane_size * (size_t)view->planes);
    ARRAY_REPLACE(band->primitives, band->nearness.count);
    band->fragments.count = 0;
    band->items.count = band->triangles.count = band->firsts.count = band->upsets.count = 0;
    ARRAY_PUSH(band->items, 0);
    ARRAY_PUSH(band->triangles, 0);
    ARRAY_PUSH(band->firsts, 0);
    FASTEST(band_draw)(band, view, BAND_SOLIDS);
}

bool raster_blend(struct raster_band *band, const struct raster_view *view)
{
    band->unsorted.count = 0;
    FASTEST(band_draw)(band, view, BAND_FRAGMENTS);
    if (fragments_overflow(band)) {
        return false;
    }
    fragments_sort(band, view);
    return true;
}

// The plane of centres.
static struct visibility_band visibility_of(const struct raster_band *band,
                                            const struct raster_view *view)
{
    return (struct visibility_band){.samples = band->primitives.items +
                                               band->plane_size * (size_t)(view->planes - 1),
                                    .stride = band->stride,
                                    .primitive_items = band->items.items,
                                    .primitive_triangles = band->triangles.items,
                                    .primitive_count = band->items.count,
                                    .first_row = band->top,
                                    .rows = band->rows,
                                    .items = view->items.items};
}

void raster_label(struct raster_band *band, const struct raster_view *view,
                  const struct visibility_sink *sink)
{
    const size_t samples = band->fragments.count > 0 ? band->nearness.count : 0,
                 bytes = 4 * samples;
    if (samples > 0) {
        ARRAY_REPLACE(band->solids, 2 * samples);
        memcpy(band->solids.items, band->primitives.items, bytes);
        memcpy(band->solids.items + samples, band->nearness.items, bytes);
        FASTEST(band_draw)(band, view, BAND_BLENDED_LABELS);
    }
    struct visibility_band seen = visibility_of(band, view);
    sink->take(sink, &seen);
    if (samples > 0) {
        memcpy(band->primitives.items, band->solids.items, bytes);
        memcpy(band->nearness.items, band->solids.items + samples, bytes);
    }
}

void raster_band_finish(struct raster_band *band)
{
    void *arrays[] = {band->nearness.items,   band->primitives.items, band->items.items,
                      band->triangles.items,  band->fragments.items,  band->starts.items,
                      band->unsorted.items,   band->upsets.items,     band->lens_planes.items,
                      band->lens_cells.items, band->firsts.items,     band->solids.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        free(arrays[i]);
    }
    *band = (struct raster_band){0};
}
