#include "worker/labels/silhouette.h"

#include "worker/plan/coplanar.h"

enum { CONE_SIDES = 16 };
#define WIDEST_CONE 0.5 // Radians. A wider one is given the whole image.
#define MARGIN_PIXELS 2.0

static const struct area nowhere = {INFINITY, INFINITY, -INFINITY, -INFINITY};
static const struct area everywhere = {-INFINITY, -INFINITY, INFINITY, INFINITY};

static bool include(const struct camera *camera, struct vec3 point, struct area *area)
{
    double pixel[2];
    if (!lens_project(camera, point, pixel)) {
        return false;
    }
    *area = (struct area){MIN(area->left, pixel[0]), MIN(area->top, pixel[1]),
                          MAX(area->right, pixel[0]), MAX(area->bottom, pixel[1])};
    return true;
}

// The corners of the item's box, and where the near plane cuts its edges.
static void include_box(const struct camera *camera, const struct draw_item *item,
                        struct area *area)
{
    struct vec3 corners[8];
    for (int i = 0; i < 8; i++) {
        struct vec3 own = box_corner((struct box){vec3_scale(item->half, -1), item->half}, i);
        corners[i] = vec3_add(item->centre, affine_direction(&item->to_camera, own));
    }
    for (int i = 0; i < 8; i++) {
        if (corners[i].z < camera->near) {
            continue;
        }
        include(camera, corners[i], area);
        for (int bit = 1; bit < 8; bit *= 2) {
            struct vec3 edge = vec3_sub(corners[i ^ bit], corners[i]);
            if (corners[i ^ bit].z < camera->near) {
                struct vec3 cut =
                    vec3_add(corners[i], vec3_scale(edge, (camera->near - corners[i].z) / edge.z));
                include(camera, (struct vec3){cut.x, cut.y, camera->near}, area);
            }
        }
    }
}

// The image of a polygon around the cone that holds the object, drawn in to the widest ray.
static struct area cone_area(const struct silhouette *silhouette)
{
    const struct camera *camera = silhouette->rays->camera;
    const struct vec3 centre = box_centre(silhouette->bounds);
    const double widest = silhouette->rays->widest, distance = vec3_length(centre),
                 radius = vec3_length(box_half(silhouette->bounds));
    if (!(radius < distance)) {
        return everywhere;
    }
    struct affine axes = affine_looking_along(vec3_unit(centre), (struct vec3){0});
    double half = 1.05 * asin(radius / distance), aside = acos(MAX(MIN(axes.m[2][2], 1), -1));
    bool panoramic = camera->lens.kind == LENS_EQUIRECTANGULAR;
    if (aside - half > widest) {
        return nowhere;
    }
    if (half > WIDEST_CONE ||
        (panoramic ? fabs(axes.m[1][2]) > cos(2 * half) : aside + 2 * half > M_PI)) {
        return everywhere;
    }
    struct area area = nowhere;
    for (int i = 0; i < CONE_SIDES; i++) {
        double turn = 2 * M_PI * i / CONE_SIDES;
        struct vec3 rim = affine_direction(
            &axes, (struct vec3){cos(turn) * sin(half), sin(turn) * sin(half), cos(half)});
        if (!panoramic && rim.z < cos(widest)) {
            double angle = widest * (1 - 1e-6), shrink = sin(angle) / hypot(rim.x, rim.y);
            rim = (struct vec3){rim.x * shrink, rim.y * shrink, cos(angle)};
        }
        if (!include(camera, rim, &area)) {
            return everywhere;
        }
    }
    if (panoramic && area.right - area.left > M_PI * camera->fx) { // It is on the seam.
        area.left = -INFINITY;
        area.right = INFINITY;
    }
    // Straight sides cut the corners of an outline that the lens has bent.
    double margin = MARGIN_PIXELS + 0.05 * MIN(area.right - area.left, area.bottom - area.top);
    return (struct area){area.left - margin, area.top - margin, area.right + margin,
                         area.bottom + margin};
}

struct silhouette silhouette_of(struct rasteriser *rasteriser, const struct rays *rays,
                                struct draw_item *const *items, size_t count)
{
    struct silhouette silhouette = {rasteriser, rays, items, count, box_empty, nowhere};
    for (size_t i = 0; i < count; i++) {
        silhouette.bounds = box_union(silhouette.bounds, item_bounds(items[i]));
        if (!rays->directions) {
            include_box(rays->camera, items[i], &silhouette.area);
        }
    }
    struct area area = rays->directions ? cone_area(&silhouette) : silhouette.area;
    // The driver's rounding can add a pixel whose centre is just outside.
    silhouette.area = (struct area){ceil(area.left - 0.125), ceil(area.top - 0.125),
                                    floor(area.right + 0.125), floor(area.bottom + 0.125)};
    return silhouette;
}

void silhouette_aim(const struct silhouette *silhouette, struct raster_params params)
{
    struct rasteriser *rasteriser = silhouette->rasteriser;
    params.centres = true;
    params.exhaustive = rasteriser->exhaustive;
    raster_view_begin(&rasteriser->view, &params);
    for (size_t i = 0; i < silhouette->count; i++) {
        raster_view_add(&rasteriser->view, silhouette->items[i]);
    }
    raster_view_end(&rasteriser->view);
}

struct hiding {
    const struct silhouette *silhouette;
    const struct shown *shown;
    bool rounded;
    owned_runs *runs; // For each band.
};

// Along a visible outline the object can cover a pixel that the driver's rounding did not give it.
// That is no occlusion, and is told from one by the object's being in front of what is seen.
static bool is_behind(const struct hiding *hiding, const struct raster_band *band, size_t sample,
                      int column, int row)
{
    const struct camera *camera = hiding->silhouette->rays->camera;
    const size_t width = (size_t)camera->width, pixel = (size_t)row * width + (size_t)column;
    const uint32_t *ids = hiding->shown->ids, primitive = band->primitives.items[sample];
    const double seen = hiding->shown->depths[pixel];
    if (band->nearness.items[sample] * seen < 1 - 2 * RASTER_PRECISION) {
        return true;
    }
    const struct draw_item *item =
        hiding->silhouette->rasteriser->view.items.items[band->items.items[primitive] - 1];
    struct vec3 p[3];
    item_corners(item, band->triangles.items[primitive], p);
    struct vec3 normal = vec3_cross(vec3_sub(p[1], p[0]), vec3_sub(p[2], p[0]));
    double range =
        vec3_dot(normal, p[0]) / vec3_dot(normal, lens_linear_ray(camera, column, row).direction);
    uint32_t id = item->record->id;
    bool on_outline = (column > 0 && ids[pixel - 1] == id) ||
                      (column + 1 < camera->width && ids[pixel + 1] == id) ||
                      (row > 0 && ids[pixel - width] == id) ||
                      (row + 1 < camera->height && ids[pixel + width] == id);
    // A later object wins from just behind, as anything does over the ground.
    double tie = ids[pixel] > id || item->instance->terrain ? 4 * COPLANAR_COINCIDE_M : 0;
    return range >= (on_outline ? seen * (1 - 3e-7) - tie : seen * (1 - 1e-3) - 1e-5);
}

static void take_hidden(void *context, struct raster_band *band, int member)
{
    (void)member;
    const struct hiding *hiding = context;
    const struct raster_view *view = &hiding->silhouette->rasteriser->view;
    const struct pixel_box *window = &view->params.window;
    for (int i = 0; hiding->rounded && i < band->rows; i++) {
        for (int x = 0; x < band->width; x++) {
            size_t sample = (size_t)i * band->stride + (size_t)x;
            if (band->primitives.items[sample] != 0 &&
                !is_behind(hiding, band, sample, window->left + x, band->top + i)) {
                band->primitives.items[sample] = 0;
            }
        }
    }
    struct pixel_box box = {window->left, band->top, window->right, band->top + band->rows - 1};
    owned_runs *runs = &hiding->runs[(band->top - window->top) / view->band_rows];
    FASTEST(coverage_find_runs)(band->primitives.items, band->stride, box, true, runs);
}

void silhouette_find_hidden(const struct silhouette *silhouette, const struct shown *shown,
                            bool rounded, owned_runs *runs)
{
    const struct camera *camera = silhouette->rays->camera;
    const struct area area = {MAX(silhouette->area.left, 0), MAX(silhouette->area.top, 0),
                              MIN(silhouette->area.right, camera->width - 1),
                              MIN(silhouette->area.bottom, camera->height - 1)};
    if (!(area.left <= area.right && area.top <= area.bottom)) {
        return;
    }
    // What hides it is no further from the camera's own plane than it is, but for a tie.
    double reach = fmax(silhouette->bounds.high.z, -silhouette->bounds.low.z) +
                   1e-5 * vec3_length(box_centre(silhouette->bounds)) +
                   1e-5 * vec3_length(box_half(silhouette->bounds)) + COPLANAR_SEARCH_M;
    struct occluders occluders = {
        .stencil.apply = FASTEST(coverage_stencil),
        .shown = *shown,
        .id = silhouette->items[0]->record->id,
        .reach = (float)reach,
        .box = {(int)area.left, (int)area.top, (int)area.right, (int)area.bottom}};
    struct coverage found = FASTEST(coverage_find_occluders)(&occluders);
    if (found.pixels == 0) {
        return;
    }
    occluders.box = found.box;
    silhouette_aim(silhouette, (struct raster_params){.rays = *silhouette->rays,
                                                      .window = found.box,
                                                      .stencil = &occluders.stencil});
    const int bands = silhouette->rasteriser->view.bands;
    struct hiding hiding = {silhouette, shown, rounded,
                            memory_zeroed((size_t)bands, sizeof *hiding.runs)};
    rasteriser_run(silhouette->rasteriser, take_hidden, &hiding);
    for (int i = 0; i < bands; i++) {
        ARRAY_EACH (hiding.runs[i], run) {
            ARRAY_PUSH(*runs, *run);
        }
        free(hiding.runs[i].items);
    }
    free(hiding.runs);
}
