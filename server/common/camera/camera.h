// A camera with OpenCV's axes. Whole pixel coordinates are pixel centres.
#pragma once
#include <stdbool.h>
#include <string.h>

#include "core/base/affine.h"
#include "proto/limits.h"

enum lens_kind { LENS_PINHOLE, LENS_FISHEYE, LENS_ORTHOGRAPHIC, LENS_EQUIRECTANGULAR, LENS_LIDAR };
#define LENS_NAMES "pinhole fisheye orthographic equirectangular lidar"

// librealsense's model takes the tangential terms from the point after its radial distortion.
enum distortion_model { DISTORTION_OPENCV, DISTORTION_MODIFIED_BROWN_CONRADY };
#define DISTORTION_MODEL_NAMES "opencv modified_brown_conrady"

enum { LENS_COEFFICIENTS = 14 };

// Zero is a plain pinhole. common/camera/lens.h does the arithmetic.
struct lens {
    int kind;             // enum lens_kind.
    int distortion_model; // enum distortion_model.
    int coefficient_count;
    int unused; // In place of padding.
    double coefficients[LENS_COEFFICIENTS];
    double max_angle_deg; // 0 if there is none.
    double reach;         // Set by lens_prepare: the undistorted radius up to which it holds.
    const double
        *elevations_deg; // A lidar's, borrowed: LIMIT_BEAMS of them, one in use for each row.
};

// It has no padding, and ends with its only pointer, so that camera_equals can compare bytes.
struct camera {
    int width, height;
    double fx, fy, cx, cy, skew;
    double near, far;
    struct affine pose; // Camera to world; rigid.
    double baseline;    // 0 unless it is one of a stereo pair.
    struct lens lens;
};

// A camera as it was given: with a parent, its pose is in that object's frame, or its link's.
struct mounted_camera {
    struct camera camera; // Its own `elevations_deg` is NULL, so that this can be copied.
    double elevations_deg[LIMIT_BEAMS]; // A lidar's; see camera_with_beams.
    char parent[LIMIT_NAME_BYTES + 1];  // Empty for none, as is the next.
    char link[LIMIT_NAME_BYTES + 1];
};

// If it is a lidar, it borrows these.
static inline struct camera camera_with_beams(struct camera camera,
                                              const double elevations_deg[LIMIT_BEAMS])
{
    camera.lens.elevations_deg = camera.lens.kind == LENS_LIDAR ? elevations_deg : NULL;
    return camera;
}

// If it is a lidar, copies its elevations to `room`, and borrows them from there.
static inline void camera_move_beams(struct camera *camera, double room[LIMIT_BEAMS])
{
    if (camera->lens.kind == LENS_LIDAR) {
        camera->lens.elevations_deg =
            memmove(room, camera->lens.elevations_deg, LIMIT_BEAMS * sizeof *room);
    }
}

static inline bool camera_is_orthographic(const struct camera *camera)
{
    return camera->lens.kind == LENS_ORTHOGRAPHIC;
}

// The same field of view on another grid of pixels.
static inline void camera_resize(struct camera *camera, int width, int height)
{
    if (width != camera->width || height != camera->height) {
        double across = (double)width / camera->width, down = (double)height / camera->height;
        camera->fx *= across;
        camera->skew *= across;
        camera->cx = (camera->cx + 0.5) * across - 0.5;
        camera->fy *= down;
        camera->cy = (camera->cy + 0.5) * down - 0.5;
        camera->width = width;
        camera->height = height;
    }
}

// Shrinks it, if need be, until its longer side is `longest`.
static inline void camera_fit(struct camera *camera, int longest)
{
    double scale = fmin(1, longest / fmax(camera->width, camera->height));
    camera_resize(camera, (int)fmax(1, round(camera->width * scale)),
                  (int)fmax(1, round(camera->height * scale)));
}

// From any frame that `to_world` places, to the camera's. The camera's position goes first, while
// both it and the other are still exact.
static inline struct affine camera_relative(const struct camera *camera,
                                            const struct affine *unturn, struct affine to_world)
{
    affine_set_column(&to_world, 3,
                      vec3_sub(affine_column(&to_world, 3), affine_column(&camera->pose, 3)));
    return affine_multiply(unturn, &to_world);
}

// The `unturn` of camera_relative: from the world's axes to the camera's.
static inline struct affine camera_unturn(const struct camera *camera)
{
    struct affine rotation = camera->pose;
    affine_set_column(&rotation, 3, (struct vec3){0});
    return affine_inverse(&rotation);
}
