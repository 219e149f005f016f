// Between pixels and rays, in the camera's frame; docs/cameras.md gives each lens's formula.
#pragma once
#include <stddef.h>
#include <string.h>

#include "common/camera/camera.h"
#include "core/base/error.h"

// Its points are origin + range * direction. A camera's rays are scaled so that the range is what
// `near` and `far` bound.
struct ray {
    struct vec3 origin, direction;
};

static inline struct vec3 ray_point(const struct ray *ray, double range)
{
    return vec3_add(ray->origin, vec3_scale(ray->direction, range));
}

// The points p with dot(normal, p) >= offset.
struct half_space {
    struct vec3 normal;
    double offset;
};

// From the optical axis.
static inline double lens_angle(struct vec3 direction)
{
    return atan2(hypot(direction.x, direction.y), direction.z);
}

// Pixel `index` of 4 (steps + 1) that lie evenly along the image's four sides.
void lens_border_pixel(const struct camera *camera, int index, int steps, double pixel[2]);

static inline bool camera_equals(const struct camera *a, const struct camera *b)
{
    const void *a_beams = a->lens.elevations_deg, *b_beams = b->lens.elevations_deg;
    return memcmp(a, b, offsetof(struct camera, lens.elevations_deg)) == 0 &&
           (a->lens.kind != LENS_LIDAR ||
            memcmp(a_beams, b_beams, (size_t)a->height * sizeof(double)) == 0);
}

// Its range is distance rather than depth.
static inline bool lens_is_wide(const struct camera *camera)
{
    return camera->lens.kind != LENS_PINHOLE && camera->lens.kind != LENS_ORTHOGRAPHIC;
}

// A pinhole with nothing more to it, which a rasteriser can draw.
bool lens_is_plain(const struct camera *camera);

// Straight lines stay straight: a plain or an orthographic lens.
static inline bool lens_is_linear(const struct camera *camera)
{
    return camera_is_orthographic(camera) || lens_is_plain(camera);
}

// For those two alone.
static inline struct ray lens_linear_ray(const struct camera *camera, double u, double v)
{
    double y = (v - camera->cy) / camera->fy, x = (u - camera->cx - camera->skew * y) / camera->fx;
    return camera_is_orthographic(camera) ? (struct ray){{x, y, 0}, {0, 0, 1}}
                                          : (struct ray){{0, 0, 0}, {x, y, 1}};
}

// The radius at which a fisheye puts a ray that is `angle` from its axis.
double lens_fisheye_radius(const struct lens *lens, double angle);

// Sets lens.reach, and checks that the pixels along the image's border have rays.
bool lens_prepare(struct camera *camera, struct error *err);

// False where the pixel has none.
bool lens_ray(const struct camera *camera, double u, double v, struct ray *ray);

// Whether a pixel may lack a ray; if not, fills in the error for this one.
bool lens_excuses(const struct camera *camera, double u, double v, struct error *err);

// False where the lens has no image of the point. The pixel may be outside the picture.
bool lens_project(const struct camera *camera, struct vec3 point, double pixel[2]);

// The camera's ray through a point, and the point's range on it.
double lens_ray_through(const struct camera *camera, struct vec3 point, struct ray *ray);

// Roughly the width of a pixel at this range, in metres.
static inline double lens_footprint(const struct camera *camera, double range)
{
    return (camera_is_orthographic(camera) ? 1 : range) / camera->fx;
}

static inline bool lens_holds_pixel(const struct camera *camera, const double pixel[2])
{
    return pixel[0] >= -0.5 && pixel[0] < camera->width - 0.5 && pixel[1] >= -0.5 &&
           pixel[1] < camera->height - 0.5;
}
