// The part of a silhouette that is outside the image.
#include "worker/labels/silhouette.h"

enum { FAR_SIDE = 256, CONE_SIDE = 72 }; // Of the grids of samples from which estimates are made.

#define CONE_TWIST 0.4 // Radians, so that the image's edges do not run along the cone's grid.

struct counting {
    int left;
    struct coverage sums[TEAM_MOST];
};

static void count_band(void *context, struct raster_band *band, int member)
{
    struct counting *counting = context;
    coverage_add(&counting->sums[member], FASTEST(coverage_count)(band, counting->left));
}

static struct coverage count_pixels(const struct silhouette *silhouette,
                                    const struct camera *camera, struct area area)
{
    struct counting counting = {.left = (int)area.left};
    struct pixel_box window = {(int)area.left, (int)area.top, (int)area.right, (int)area.bottom};
    silhouette_aim(silhouette, (struct raster_params){.rays.camera = camera, .window = window});
    rasteriser_run(silhouette->rasteriser, count_band, &counting);
    for (int i = 1; i < TEAM_MOST; i++) {
        coverage_add(&counting.sums[0], counting.sums[i]);
    }
    return counting.sums[0];
}

// Through a camera whose coarser pixels just fill the area.
static double estimate_pixels(const struct silhouette *silhouette, struct area area)
{
    struct camera coarse = *silhouette->rays->camera;
    double width = area.right - area.left + 1, height = area.bottom - area.top + 1;
    double columns = MIN(width, FAR_SIDE), rows = MIN(height, FAR_SIDE);
    double across = columns / width, down = rows / height;
    coarse.fx *= across;
    coarse.skew *= across;
    coarse.fy *= down;
    coarse.cx = (coarse.cx - area.left + 0.5) * across - 0.5;
    coarse.cy = (coarse.cy - area.top + 0.5) * down - 0.5;
    struct area grid = {0, 0, columns - 1, rows - 1};
    return (double)count_pixels(silhouette, &coarse, grid).pixels / (across * down);
}

static struct area intersection(struct area a, struct area b)
{
    return (struct area){MAX(a.left, b.left), MAX(a.top, b.top), MIN(a.right, b.right),
                         MIN(a.bottom, b.bottom)};
}

// Fills `parts` with what is left of an area once a hole is cut out, and returns how many.
static int cut_out(struct area area, struct area hole, struct area parts[4])
{
    const struct area around[] = {{-INFINITY, -INFINITY, INFINITY, hole.top - 1},
                                  {-INFINITY, hole.bottom + 1, INFINITY, INFINITY},
                                  {-INFINITY, hole.top, hole.left - 1, hole.bottom},
                                  {hole.right + 1, hole.top, INFINITY, hole.bottom}};
    int count = 0;
    for (size_t i = 0; i < COUNT_OF(around); i++) {
        struct area part = parts[count] = intersection(area, around[i]);
        count += part.left <= part.right && part.top <= part.bottom;
    }
    return count;
}

struct overflow silhouette_overflow(const struct silhouette *silhouette)
{
    const struct camera *camera = silhouette->rays->camera;
    const double width = camera->width, height = camera->height;
    const struct area image = {0, 0, width - 1, height - 1},
                      canvas = {-width, -height, 2 * width - 1, 2 * height - 1};
    struct overflow overflow = {0};
    struct area parts[4];
    for (int i = cut_out(intersection(silhouette->area, canvas), image, parts); i-- > 0;) {
        coverage_add(&overflow.canvas, count_pixels(silhouette, camera, parts[i]));
    }
    overflow.pixels = (double)overflow.canvas.pixels;
    for (int i = cut_out(silhouette->area, canvas, parts); i-- > 0;) {
        overflow.pixels += estimate_pixels(silhouette, parts[i]);
    }
    return overflow;
}

// Lambert's azimuthal equal-area projection, of the cone that reaches `half` from the z of `axes`.
static void fill_cone(const struct affine *axes, double half, float (*directions)[3])
{
    const double step = 4 * sin(half / 2) / CONE_SIDE, middle = (CONE_SIDE - 1) / 2.0;
    const double along = step * cos(CONE_TWIST), aside = step * sin(CONE_TWIST);
    for (int row = 0; row < CONE_SIDE; row++) {
        for (int column = 0; column < CONE_SIDE; column++, directions++) {
            double u = column - middle, v = row - middle;
            if (4 * (u * u + v * v) < CONE_SIDE * CONE_SIDE) {
                double x = u * along - v * aside, y = u * aside + v * along;
                double chord = x * x + y * y, shrink = sqrt(1 - chord / 4);
                vec3_store(*directions, affine_direction(axes, (struct vec3){x * shrink, y * shrink,
                                                                             1 - chord / 2}));
            }
        }
    }
}

static bool is_in_image(const struct camera *camera, struct vec3 point)
{
    double pixel[2];
    return lens_project(camera, point, pixel) && lens_holds_pixel(camera, pixel);
}

double silhouette_truncation(const struct silhouette *silhouette)
{
    const struct camera *camera = silhouette->rays->camera;
    const struct area area = silhouette->area;
    const struct vec3 centre = box_centre(silhouette->bounds);
    double distance = vec3_length(centre), radius = vec3_length(box_half(silhouette->bounds));
    double half = radius < distance ? asin(radius / distance) : M_PI;
    struct affine axes = affine_looking_along(
        half < M_PI ? vec3_unit(centre) : (struct vec3){0, 0, 1}, (struct vec3){0});
    if (area.left >= 0 && area.top >= 0 && area.right < camera->width &&
        area.bottom < camera->height &&
        acos(MAX(MIN(axes.m[2][2], 1), -1)) + half < silhouette->rays->widest) {
        return 0;
    }
    struct camera cone = *camera;
    cone.width = cone.height = CONE_SIDE;
    cone.fx = cone.fy = MIN(CONE_SIDE / (2 * half), 1e4);
    float(*directions)[3] = memory_zeroed(CONE_SIDE * CONE_SIDE + 1, sizeof *directions);
    fill_cone(&axes, half, directions);
    struct rays rays = {.camera = &cone, .directions = (const float(*)[3])directions};
    silhouette_aim(silhouette,
                   (struct raster_params){.rays = rays, .window = raster_whole_image(&cone)});
    struct raster_band *band = &silhouette->rasteriser->bands[0];
    raster_draw(band, &silhouette->rasteriser->view, 0, CONE_SIDE);
    double inside = 0, outside = 0;
    for (size_t i = 0; i < (size_t)CONE_SIDE * CONE_SIDE; i++) {
        if (band->primitives.items[i / CONE_SIDE * band->stride + i % CONE_SIDE] != 0) {
            struct vec3 direction = vec3_from_floats(directions[i]);
            double z = MAX(direction.z, 0.01), weight = lens_is_wide(camera) ? 1 : 1 / (z * z * z);
            *(is_in_image(camera, direction) ? &inside : &outside) += weight;
        }
    }
    free(directions);
    return outside / (outside + MAX(inside, 1));
}
