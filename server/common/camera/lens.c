// A pinhole and a fisheye both distort a plane: of (X/Z, Y/Z), or of the angle from the axis.
#include "common/camera/lens.h"

#include "core/base/memory.h"

enum { REACH_STEPS = 2048, NEWTON_STEPS = 60, HALVINGS = 40, BORDER_STEPS = 16 };
#define WIDEST_PINHOLE (89.9 * M_PI / 180)
#define CLOSE_ENOUGH 1e-6 // Pixels.

struct distorted {
    double x, y;
    double slopes[2][2]; // Of (x, y), by the undistorted x and y.
};

bool lens_is_plain(const struct camera *camera)
{
    const struct lens *lens = &camera->lens;
    bool plain = lens->kind == LENS_PINHOLE && lens->max_angle_deg == 0;
    for (int i = 0; i < lens->coefficient_count; i++) {
        plain &= lens->coefficients[i] == 0;
    }
    return plain;
}

// The factor on the radius, and its slope, by the radius squared.
static double radial_gain(const struct lens *lens, double q, double *slope)
{
    const double *k = lens->coefficients;
    if (lens->kind == LENS_FISHEYE) {
        *slope = k[0] + q * (2 * k[1] + q * (3 * k[2] + q * 4 * k[3]));
        return 1 + q * (k[0] + q * (k[1] + q * (k[2] + q * k[3])));
    }
    double per_below = 1 / (1 + q * (k[5] + q * (k[6] + q * k[7])));
    double gain = (1 + q * (k[0] + q * (k[1] + q * k[4]))) * per_below;
    *slope =
        (k[0] + q * (2 * k[1] + q * 3 * k[4]) - gain * (k[5] + q * (2 * k[6] + q * 3 * k[7]))) *
        per_below;
    return gain;
}

double lens_fisheye_radius(const struct lens *lens, double angle)
{
    double slope;
    return angle * radial_gain(lens, angle * angle, &slope);
}

// `at` has the radial distortion alone, of a point (x, y) whose radius squared is q.
static struct distorted add_modified_tangential(const struct lens *lens, struct distorted at,
                                                double x, double y, double q)
{
    const double p1 = lens->coefficients[2], p2 = lens->coefficients[3], by_q[] = {2 * x, 2 * y};
    struct distorted out = {.x = at.x + 2 * p1 * at.x * at.y + p2 * (q + 2 * at.x * at.x),
                            .y = at.y + 2 * p2 * at.x * at.y + p1 * (q + 2 * at.y * at.y)};
    for (int by = 0; by < 2; by++) {
        double dx = at.slopes[0][by], dy = at.slopes[1][by], both = dx * at.y + at.x * dy;
        out.slopes[0][by] = dx + 2 * p1 * both + p2 * (by_q[by] + 4 * at.x * dx);
        out.slopes[1][by] = dy + 2 * p2 * both + p1 * (by_q[by] + 4 * at.y * dy);
    }
    return out;
}

static struct distorted distort(const struct lens *lens, double x, double y)
{
    double q = x * x + y * y, slope, gain = radial_gain(lens, q, &slope), both = 2 * x * y * slope;
    struct distorted out = {
        .x = gain * x,
        .y = gain * y,
        .slopes = {{gain + 2 * x * x * slope, both}, {both, gain + 2 * y * y * slope}}};
    if (lens->distortion_model == DISTORTION_MODIFIED_BROWN_CONRADY) {
        return add_modified_tangential(lens, out, x, y, q);
    }
    if (lens->kind == LENS_PINHOLE) {
        const double p1 = lens->coefficients[2], p2 = lens->coefficients[3];
        const double *s = &lens->coefficients[8];
        double across = 2 * (s[0] + 2 * s[1] * q), down = 2 * (s[2] + 2 * s[3] * q);
        out.x += 2 * p1 * x * y + p2 * (q + 2 * x * x) + q * (s[0] + q * s[1]);
        out.y += 2 * p2 * x * y + p1 * (q + 2 * y * y) + q * (s[2] + q * s[3]);
        out.slopes[0][0] += 2 * p1 * y + 6 * p2 * x + across * x;
        out.slopes[0][1] += 2 * p1 * x + 2 * p2 * y + across * y;
        out.slopes[1][0] += 2 * p2 * y + 2 * p1 * x + down * x;
        out.slopes[1][1] += 2 * p2 * x + 6 * p1 * y + down * y;
    }
    return out;
}

// OpenCV's tilted sensor is a homography of the distorted plane. Both of these return false for a
// point beyond its horizon.
static bool tilt(const struct lens *lens, double *a, double *b)
{
    if (lens->coefficient_count < LENS_COEFFICIENTS) {
        return true;
    }
    const double tau_x = lens->coefficients[12], tau_y = lens->coefficients[13];
    double w = sin(tau_y) * *a + cos(tau_y) * (cos(tau_x) - sin(tau_x) * *b);
    *b = (cos(tau_y) * *b - sin(tau_x) * sin(tau_y) * *a) / w;
    *a = cos(tau_x) * *a / w;
    return w > 0;
}

static bool untilt(const struct lens *lens, double *a, double *b)
{
    if (lens->coefficient_count < LENS_COEFFICIENTS) {
        return true;
    }
    const double tau_x = lens->coefficients[12], tau_y = lens->coefficients[13];
    double x = *a / cos(tau_x), y = (*b + sin(tau_x) * sin(tau_y) * x) / cos(tau_y);
    double w = (1 - sin(tau_y) * x + cos(tau_y) * sin(tau_x) * y) / (cos(tau_x) * cos(tau_y));
    *a = x / w;
    *b = y / w;
    return w > 0;
}

static double determinant(const struct distorted *at)
{
    return at->slopes[0][0] * at->slopes[1][1] - at->slopes[0][1] * at->slopes[1][0];
}

static bool is_unfolded(const struct distorted *at)
{
    return determinant(at) > 0 && at->slopes[0][0] + at->slopes[1][1] > 0;
}

static double radius_at(const struct lens *lens, double angle)
{
    return lens->kind == LENS_FISHEYE ? angle : tan(angle);
}

static double reach_deg(const struct lens *lens)
{
    return (lens->kind == LENS_FISHEYE ? lens->reach : atan(lens->reach)) * 180 / M_PI;
}

static double find_reach(const struct lens *lens)
{
    double widest = lens->kind == LENS_FISHEYE ? M_PI : WIDEST_PINHOLE;
    double before = 0, radius = 0, distorted = 0, slope;
    for (int step = 1; step <= REACH_STEPS; step++) {
        double next = radius_at(lens, widest * step / REACH_STEPS);
        double further = next * radial_gain(lens, next * next, &slope);
        if (!(further > distorted)) {
            return before; // The fold may be on either side of the last step.
        }
        before = radius;
        radius = next;
        distorted = further;
    }
    return radius;
}

static bool is_within_circle(const struct lens *lens, double radius)
{
    return radius <= lens->reach && (lens->max_angle_deg == 0 ||
                                     radius <= radius_at(lens, lens->max_angle_deg * M_PI / 180));
}

// Newton's method from the centre. A step is halved until it gains and stays short of the fold.
static bool undistort(const struct camera *camera, double a, double b, double *x, double *y)
{
    const struct lens *lens = &camera->lens;
    double enough = CLOSE_ENOUGH / MAX(camera->fx, camera->fy), miss = a * a + b * b;
    struct distorted at = {.x = 0, .y = 0, .slopes = {{1, 0}, {0, 1}}};
    *x = *y = 0;
    for (int step = 0; step < NEWTON_STEPS && miss > enough * enough; step++) {
        double share = 1 / determinant(&at), was = miss;
        double dx = at.slopes[1][1] * (a - at.x) - at.slopes[0][1] * (b - at.y);
        double dy = at.slopes[0][0] * (b - at.y) - at.slopes[1][0] * (a - at.x);
        for (int halving = 0; halving < HALVINGS && miss == was; halving++, share /= 2) {
            double next_x = *x + share * dx, next_y = *y + share * dy;
            struct distorted next = distort(lens, next_x, next_y);
            double left = (a - next.x) * (a - next.x) + (b - next.y) * (b - next.y);
            if (left < miss && next_x * next_x + next_y * next_y <= lens->reach * lens->reach &&
                is_unfolded(&next)) {
                *x = next_x, *y = next_y, at = next, miss = left;
            }
        }
        if (miss == was) {
            return false;
        }
    }
    return miss <= enough * enough;
}

// No ray within the image circle lands further from the centre than this.
static double outermost_radius(const struct lens *lens)
{
    const double *k = lens->coefficients;
    double radius = fmin(radius_at(lens, lens->max_angle_deg * M_PI / 180), lens->reach),
           q = radius * radius, slope, gain = radial_gain(lens, q, &slope);
    double aside = 3 * fmax(1, gain * gain) * (fabs(k[2]) + fabs(k[3])) + fabs(k[8]) + fabs(k[10]) +
                   q * (fabs(k[9]) + fabs(k[11]));
    return radius * gain + (lens->kind == LENS_PINHOLE ? q * aside : 0);
}

static bool distorted_direction(const struct camera *camera, double a, double b, struct vec3 *out)
{
    const struct lens *lens = &camera->lens;
    double x, y;
    if (!untilt(lens, &a, &b)) {
        return false;
    }
    if (lens->max_angle_deg > 0 && hypot(a, b) > outermost_radius(lens)) {
        return false; // Newton's method would be slow to give up.
    }
    if (!undistort(camera, a, b, &x, &y)) {
        return false;
    }
    double radius = sqrt(x * x + y * y);
    if (lens->kind == LENS_FISHEYE) {
        double factor = radius > 0 ? sin(radius) / radius : 1;
        *out = (struct vec3){x * factor, y * factor, cos(radius)};
    } else {
        *out = (struct vec3){x, y, 1};
    }
    return is_within_circle(lens, radius);
}

bool lens_ray(const struct camera *camera, double u, double v, struct ray *ray)
{
    *ray = lens_linear_ray(camera, u, v);
    if (lens_is_linear(camera)) {
        return true;
    }
    double a = ray->direction.x, b = ray->direction.y;
    if (camera->lens.kind == LENS_PINHOLE || camera->lens.kind == LENS_FISHEYE) {
        return distorted_direction(camera, a, b, &ray->direction);
    }
    if (camera->lens.kind == LENS_LIDAR) {
        b = -camera->lens.elevations_deg[(int)v] * M_PI / 180;
    }
    ray->direction = (struct vec3){cos(b) * sin(a), sin(b), cos(b) * cos(a)};
    return fabs(a) <= M_PI + 1e-9 && fabs(b) <= M_PI / 2 + 1e-9;
}

bool lens_excuses(const struct camera *camera, double u, double v, struct error *err)
{
    const struct lens *lens = &camera->lens;
    if (lens->kind == LENS_EQUIRECTANGULAR || lens->kind == LENS_LIDAR) {
        return error_fail(err, ERROR_INVALID_ARGUMENT,
                          "pixel (%g, %g) is beyond 180 degrees of longitude or 90 of latitude", u,
                          v);
    }
    return (lens->max_angle_deg > 0 && lens->max_angle_deg <= reach_deg(lens) + 1e-9) ||
           error_fail(err, ERROR_INVALID_ARGUMENT,
                      "the calibration cannot be inverted over the image: no ray lands on pixel "
                      "(%g, %g). Its distortion holds up to %.1f degrees from the axis; with a "
                      "'max_angle_deg' of at most that, the pixels beyond stay empty",
                      u, v, floor(reach_deg(lens) * 10 + 1e-6) / 10);
}

void lens_border_pixel(const struct camera *camera, int index, int steps, double pixel[2])
{
    int side = index % 4, step = index / 4;
    double along = (double)step / steps;
    pixel[0] = round((side < 2 ? along : side - 2) * (camera->width - 1));
    pixel[1] = round((side < 2 ? side : along) * (camera->height - 1));
}

bool lens_prepare(struct camera *camera, struct error *err)
{
    if (lens_is_linear(camera)) {
        return true;
    }
    if (camera->lens.kind == LENS_PINHOLE || camera->lens.kind == LENS_FISHEYE) {
        camera->lens.reach = find_reach(&camera->lens);
    }
    static const double level[LIMIT_BEAMS]; // Every elevation has a ray, so any will do.
    struct camera checked = camera_with_beams(*camera, level);
    for (int i = 0; i < 4 * (BORDER_STEPS + 1); i++) {
        double pixel[2];
        struct ray ray;
        lens_border_pixel(camera, i, BORDER_STEPS, pixel);
        if (!lens_ray(&checked, pixel[0], pixel[1], &ray) &&
            !lens_excuses(camera, pixel[0], pixel[1], err)) {
            return false;
        }
    }
    return true;
}

// Takes a point to (a, b), in the x and y of the same.
static bool flatten(const struct camera *camera, struct vec3 *point)
{
    const struct lens *lens = &camera->lens;
    if (lens->kind == LENS_ORTHOGRAPHIC || lens->kind == LENS_LIDAR) {
        return lens->kind == LENS_ORTHOGRAPHIC;
    }
    if (lens->kind == LENS_EQUIRECTANGULAR) {
        double level = sqrt(point->x * point->x + point->z * point->z);
        *point = (struct vec3){atan2(point->x, point->z), atan2(point->y, level), 1};
        return true;
    }
    if (lens->kind == LENS_PINHOLE && !(point->z > 0)) {
        return false;
    }
    if (lens_is_plain(camera)) {
        *point = vec3_scale(*point, 1 / point->z);
        return true;
    }
    double aside = sqrt(point->x * point->x + point->y * point->y);
    double radius = lens->kind == LENS_FISHEYE ? atan2(aside, point->z) : aside / point->z;
    double factor = aside > 0 ? radius / aside : 0;
    struct distorted at = distort(lens, point->x * factor, point->y * factor);
    *point = (struct vec3){at.x, at.y, 1};
    return tilt(lens, &point->x, &point->y) && (aside > 0 || radius == 0) &&
           is_within_circle(lens, radius) && is_unfolded(&at);
}

bool lens_project(const struct camera *camera, struct vec3 point, double pixel[2])
{
    bool ok = flatten(camera, &point);
    pixel[0] = camera->cx + camera->fx * point.x + camera->skew * point.y;
    pixel[1] = camera->cy + camera->fy * point.y;
    return ok && isfinite(pixel[0] + pixel[1]);
}

double lens_ray_through(const struct camera *camera, struct vec3 point, struct ray *ray)
{
    double range = lens_is_wide(camera) ? vec3_length(point) : point.z;
    *ray = camera_is_orthographic(camera) ? (struct ray){{point.x, point.y, 0}, {0, 0, 1}}
                                          : (struct ray){{0, 0, 0}, vec3_scale(point, 1 / range)};
    return range;
}
