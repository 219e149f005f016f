#include "daemon/unrealcv/axes.h"

#define DEGREE (M_PI / 180)

// Half a turn reads as 180, whichever way it was rounded.
static double to_degrees(double radians)
{
    return radians / DEGREE < -179.9995 ? 180 : radians / DEGREE;
}

struct vec3 ucv_to_angles(const struct affine *body)
{
    struct vec3 forward = ucv_mirrored(affine_column(body, 0));
    struct vec3 right = vec3_scale(ucv_mirrored(affine_column(body, 1)), -1);
    double level = hypot(forward.x, forward.y), pitch = to_degrees(atan2(forward.z, level));
    if (level < 1e-6) {
        return (struct vec3){pitch, to_degrees(atan2(-right.x, right.y)), 0};
    }
    return (struct vec3){pitch, to_degrees(atan2(forward.y, forward.x)),
                         to_degrees(atan2(-right.z, affine_column(body, 2).z))};
}

// Exact at quarter turns, so that what is meant to be square to an axis is.
static double sine(double degrees)
{
    return fmod(degrees, 180) == 0 ? 0 : sin(fmod(degrees, 360) * DEGREE);
}

void ucv_set_angles(struct affine *body, const double angles[3])
{
    double sp = sine(angles[0]), sy = sine(angles[1]), sr = sine(angles[2]);
    double cp = sine(angles[0] + 90), cy = sine(angles[1] + 90), cr = sine(angles[2] + 90);
    struct vec3 forward = {cp * cy, -cp * sy, sp};
    struct vec3 up = {-cr * sp * cy - sr * sy, cr * sp * sy - sr * cy, cr * cp};
    affine_set_column(body, 0, forward);
    affine_set_column(body, 1, vec3_cross(up, forward));
    affine_set_column(body, 2, up);
}

struct affine ucv_body_of_camera(const struct affine *camera)
{
    static const struct affine turn = {{{0, -1, 0, 0}, {0, 0, -1, 0}, {1, 0, 0, 0}}};
    return affine_multiply(camera, &turn);
}

struct affine ucv_camera_of_body(const struct affine *body)
{
    static const struct affine turn = {{{0, 0, 1, 0}, {-1, 0, 0, 0}, {0, -1, 0, 0}}};
    return affine_multiply(body, &turn);
}
