#include "worker/labels/silhouette.h"

#include "worker/plan/coplanar.h"

enum { CONE_SIDES = 16, FEW_ITEMS = 16 };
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
    const struct camera *camera = silhouette->visibility->camera;
    double widest = silhouette->visibility->rays.widest, distance = vec3_length(silhouette->centre);
    if (!(silhouette->radius < distance)) {
        return everywhere;
    }
    struct affine axes = affine_looking_along(vec3_unit(silhouette->centre), (struct vec3){0});
    double half = 1.05 * asin(silhouette->radius / distance),
           aside = acos(MAX(MIN(axes.m[2][2], 1), -1));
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

struct silhouette silhouette_of(const struct visibility_buffer *visibility,
                                const struct draw_item *const *items, size_t count)
{
    const struct camera *camera = visibility->camera;
    struct silhouette silhouette = {
        .visibility = visibility, .items = items, .count = count, .area = nowhere};
    struct box bounds = box_empty;
    for (size_t i = 0; i < count; i++) {
        bounds = box_union(bounds, item_bounds(items[i]));
        if (!visibility->rays.directions) {
            include_box(camera, items[i], &silhouette.area);
        }
    }
    silhouette.centre = box_centre(bounds);
    silhouette.radius = vec3_length(box_half(bounds));
    silhouette.furthest =
        lens_is_wide(camera) ? vec3_length(silhouette.centre) + silhouette.radius : bounds.high.z;
    struct area area = visibility->rays.directions ? cone_area(&silhouette) : silhouette.area;
    // The driver's rounding can add a pixel whose centre is just outside.
    silhouette.area = (struct area){ceil(area.left - 0.125), ceil(area.top - 0.125),
                                    floor(area.right + 0.125), floor(area.bottom + 0.125)};
    return silhouette;
}

static bool passes_by(const struct ray *ray, struct vec3 centre, double radius)
{
    struct vec3 across = vec3_cross(vec3_sub(centre, ray->origin), ray->direction);
    return vec3_dot(across, across) >
           1.001 * radius * radius * vec3_dot(ray->direction, ray->direction);
}

double silhouette_cast(struct silhouette *silhouette, const struct ray *ray, double from, bool any)
{
    const struct visibility_buffer *visibility = silhouette->visibility;
    if (silhouette->count > FEW_ITEMS) {
        return tracer_cast_object(visibility->tracer, silhouette->items[0]->record->id, ray,
                                  MAX(from, visibility->camera->near), visibility->camera->far, any,
                                  &silhouette->latest)
                   ? silhouette->latest.range
                   : 0;
    }
    double range = 0;
    for (size_t i = 0; i < silhouette->count && !(any && range > 0); i++) {
        const struct draw_item *item = silhouette->items[i];
        if (!passes_by(ray, item->centre, item->radius) &&
            tracer_cast_item(visibility->tracer, item, ray, MAX(from, visibility->camera->near),
                             range > 0 ? range : visibility->camera->far, any,
                             &silhouette->latest)) {
            range = silhouette->latest.range;
        }
    }
    return range;
}

// Along a visible outline a ray can meet the object where the driver's rounding did not. That is no
// occlusion, and is told from one by the object's being in front of what is seen.
static bool is_covered_at(struct silhouette *silhouette, const uint32_t *ids, const float *ranges,
                          int column, int row)
{
    const struct camera *camera = silhouette->visibility->camera;
    size_t width = (size_t)camera->width, pixel = (size_t)row * width + (size_t)column;
    uint32_t id = silhouette->items[0]->record->id;
    double seen = ranges[pixel], well_before = seen * (1 - 1e-3) - 1e-5;
    struct ray ray;
    if (ids[pixel] == 0 || well_before > silhouette->furthest ||
        !visibility_probe(silhouette->visibility, column, row, &ray)) {
        return false;
    }
    bool on_outline = (column > 0 && ids[pixel - 1] == id) ||
                      (column + 1 < camera->width && ids[pixel + 1] == id) ||
                      (row > 0 && ids[pixel - width] == id) ||
                      (row + 1 < camera->height && ids[pixel + width] == id);
    // A later object wins from just behind, as anything does over the ground.
    double tie =
        ids[pixel] > id || silhouette->items[0]->instance->terrain ? 4 * COPLANAR_COINCIDE_M : 0;
    return on_outline && lens_is_plain(camera)
               ? silhouette_cast(silhouette, &ray, 0, false) >= seen * (1 - 3e-7) - tie
               : silhouette_cast(silhouette, &ray, well_before, true) > 0;
}

void silhouette_mask(struct silhouette *silhouette, const uint32_t *ids, const float *ranges,
                     mask_runs *runs)
{
    const struct camera *camera = silhouette->visibility->camera;
    const struct area area = {MAX(silhouette->area.left, 0), MAX(silhouette->area.top, 0),
                              MIN(silhouette->area.right, camera->width - 1),
                              MIN(silhouette->area.bottom, camera->height - 1)};
    uint32_t id = silhouette->items[0]->record->id;
    runs->count = 0;
    if (!(area.left <= area.right && area.top <= area.bottom)) {
        return;
    }
    for (int column = (int)area.left, end = (int)area.bottom + 1; column <= (int)area.right;
         column++) {
        for (int row = (int)area.top, top = row; row <= end; row++) {
            if (row < end && (ids[(size_t)row * (size_t)camera->width + (size_t)column] == id ||
                              is_covered_at(silhouette, ids, ranges, column, row))) {
                continue;
            }
            if (row > top) {
                ARRAY_PUSH(*runs, (struct mask_run){(uint16_t)column, (uint16_t)top,
                                                    (uint16_t)(row - top)});
            }
            top = row + 1;
        }
    }
}
