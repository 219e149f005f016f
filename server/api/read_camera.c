#include "api/read_camera.h"

#include "api/read_pose.h"

enum axes { AXES_OPENCV, AXES_OPENGL, AXES_ROS };

// The columns are OpenCV's axes in those of the given pose.
static const struct affine from_opencv[] = {
    [AXES_OPENCV] = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}},
    [AXES_OPENGL] = {{{1, 0, 0, 0}, {0, -1, 0, 0}, {0, 0, -1, 0}}},
    [AXES_ROS] = {{{0, 0, 1, 0}, {-1, 0, 0, 0}, {0, -1, 0, 0}}},
};

static bool read_size(const cJSON *json, struct camera *camera, struct error *err)
{
    for (int i = 0; i < 2; i++) {
        const char *key = i == 0 ? "width" : "height";
        const cJSON *side = json_get(json, key);
        if (cJSON_IsNumber(side) && side->valuedouble > LIMIT_IMAGE_SIDE) {
            return error_fail(err, ERROR_LIMIT_EXCEEDED, "'%s' is %.12g; the limit is %d", key,
                              side->valuedouble, LIMIT_IMAGE_SIDE);
        }
        if (!json_int(json, key, 1, LIMIT_IMAGE_SIDE, i == 0 ? &camera->width : &camera->height,
                      err)) {
            return false;
        }
    }
    return camera->width * camera->height <= LIMIT_IMAGE_PIXELS ||
           error_fail(err, ERROR_LIMIT_EXCEEDED, "%dx%d is more than the limit of %d pixels",
                      camera->width, camera->height, LIMIT_IMAGE_PIXELS);
}

static bool read_matrix(const cJSON *json, struct camera *camera, struct error *err)
{
    double k[9];
    if (!json_matrix(json, "K", 3, k, err)) {
        return false;
    }
    if (k[3] != 0 || k[6] != 0 || k[7] != 0 || k[8] != 1) {
        return json_invalid(err, "'K' must be [[fx, skew, cx], [0, fy, cy], [0, 0, 1]]");
    }
    camera->fx = k[0];
    camera->skew = k[1];
    camera->cx = k[2];
    camera->fy = k[4];
    camera->cy = k[5];
    return (camera->fx >= 1e-6 && camera->fy >= 1e-6) ||
           json_invalid(err, "the focal lengths in 'K' must be positive, not %g and %g", k[0],
                        k[4]);
}

static bool read_intrinsics(const cJSON *json, struct camera *camera, struct error *err)
{
    if (!json_exclusive(json, "K fov_x_deg fov_y_deg", err)) {
        return false;
    }
    if (json_get(json, "K")) {
        return read_matrix(json, camera, err);
    }
    bool vertical = json_get(json, "fov_y_deg");
    double degrees = 60;
    if (!json_number(json, vertical ? "fov_y_deg" : "fov_x_deg", 0.001, 179.999, &degrees, err)) {
        return false;
    }
    double half = (vertical ? camera->height : camera->width) / 2.0;
    camera->fx = camera->fy = half / tan(degrees * M_PI / 360);
    camera->cx = (camera->width - 1) / 2.0;
    camera->cy = (camera->height - 1) / 2.0;
    return true;
}

static bool read_look_at(const cJSON *json, struct affine *pose, struct error *err)
{
    struct vec3 eye = {0}, target = {0}, up = {0, 0, 1};
    if (!json_require(json, "eye target", err) ||
        !json_exclusive(json, "eye axes " POSE_KEYS, err) || !read_vector(json, "eye", &eye, err) ||
        !read_vector(json, "target", &target, err) || !read_vector(json, "up", &up, err)) {
        return false;
    }
    struct vec3 forward = vec3_unit(vec3_sub(target, eye));
    if (vec3_length(forward) < 0.5) {
        return json_invalid(err, "'eye' and 'target' must differ");
    }
    struct vec3 right = vec3_cross(forward, vec3_unit(up));
    if (vec3_length(right) < 1e-9) {
        if (json_get(json, "up")) {
            return json_invalid(err, "'up' must not be zero, or along the line of sight");
        }
        right = vec3_cross(forward, (struct vec3){0, 1, 0});
    }
    right = vec3_unit(right);
    affine_set_column(pose, 0, right);
    affine_set_column(pose, 1, vec3_cross(forward, right));
    affine_set_column(pose, 2, forward);
    affine_set_column(pose, 3, eye);
    return true;
}

static bool read_placement(const cJSON *json, struct affine *pose, struct error *err)
{
    if (json_get(json, "eye") || json_get(json, "target") || json_get(json, "up")) {
        return read_look_at(json, pose, err);
    }
    int axes = AXES_OPENCV;
    unsigned given = 0;
    if (!read_pose(json, pose, &given, err) ||
        !json_choice(json, "axes", "opencv opengl ros", &axes, err)) {
        return false;
    }
    *pose = affine_multiply(pose, &from_opencv[axes]);
    return true;
}

bool read_camera(const cJSON *json, struct camera *camera, struct error *err)
{
    *camera = (struct camera){.width = 640, .height = 480, .near = 0.01, .far = 10000};
    return json_keys(json,
                     "width height K fov_x_deg fov_y_deg eye target up axes near far " POSE_KEYS,
                     err) &&
           read_size(json, camera, err) && read_intrinsics(json, camera, err) &&
           read_placement(json, &camera->pose, err) &&
           json_number(json, "near", 1e-9, LIMIT_COORDINATE, &camera->near, err) &&
           json_number(json, "far", 1e-9, 10 * LIMIT_COORDINATE, &camera->far, err) &&
           (camera->near < camera->far ||
            json_invalid(err, "'near' (%g) must be less than 'far' (%g)", camera->near,
                         camera->far));
}

bool read_camera_or_name(const cJSON *json, const struct world *world, struct camera *camera,
                         struct error *err)
{
    if (!cJSON_IsString(json)) {
        return read_camera(json, camera, err);
    }
    const struct camera *named = world_find_camera(world, json->valuestring, err);
    if (named) {
        *camera = *named;
    }
    return named != NULL;
}
