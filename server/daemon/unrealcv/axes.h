// Between our world and Unreal's, which is in centimetres and has Y mirrored. Pure.
// A body's axes are X forward, Y left and Z up. Angles are pitch, yaw and roll, in degrees.
#pragma once
#include "core/base/affine.h"

#define UCV_CM_PER_METRE 100.0

static inline struct vec3 ucv_mirrored(struct vec3 v)
{
    return (struct vec3){v.x, -v.y, v.z};
}

static inline struct vec3 ucv_to_location(struct vec3 position)
{
    return vec3_scale(ucv_mirrored(position), UCV_CM_PER_METRE);
}

static inline struct vec3 ucv_from_location(const double location[3])
{
    return (struct vec3){location[0] / UCV_CM_PER_METRE, -location[1] / UCV_CM_PER_METRE,
                         location[2] / UCV_CM_PER_METRE};
}

// Looking straight up or down, the roll is 0.
struct vec3 ucv_to_angles(const struct affine *body);
void ucv_set_angles(struct affine *body, const double angles[3]);

// A camera's pose has OpenCV's axes.
struct affine ucv_body_of_camera(const struct affine *camera);
struct affine ucv_camera_of_body(const struct affine *body);
