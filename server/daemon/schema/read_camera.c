#include "daemon/schema/read_camera.h"

#include <stdio.h>

#include "daemon/schema/read_lens.h"
#include "daemon/schema/read_pose.h"

enum axes { AXES_OPENCV, AXES_OPENGL, AXES_ROS };

// The columns are OpenCV's axes in those of the given pose.
static const struct affine from_opencv[] = {
    [AXES_OPENCV] = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}},
    [AXES_OPENGL] = {{{1, 0, 0, 0}, {0, -1, 0, 0}, {0, 0, -1, 0}}},
    [AXES_ROS] = {{{0, 0, 1, 0}, {-1, 0, 0, 0}, {0, -1, 0, 0}}},
};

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

bool read_camera(const cJSON *json, struct mounted_camera *mounted, struct error *err)
{
    struct camera *camera = &mounted->camera;
    const char *parent = "", *link = "";
    *camera = (struct camera){.width = 640, .height = 480, .near = 0.01, .far = 10000};
    if (!json_keys(json, LENS_KEYS " eye target up axes parent link near far " POSE_KEYS, err) ||
        !read_lens(json, camera, err) || !read_placement(json, &camera->pose, err) ||
        !json_name(json, "parent", &parent, err) || !json_name(json, "link", &link, err) ||
        !json_number(json, "near", 1e-9, LIMIT_COORDINATE, &camera->near, err) ||
        !json_number(json, "far", 1e-9, 10 * LIMIT_COORDINATE, &camera->far, err)) {
        return false;
    }
    if (*link && !*parent) {
        return json_invalid(err, "'link' needs a 'parent', the robot that has it");
    }
    read_plain_zeros(&camera->pose);
    snprintf(mounted->link, sizeof mounted->link, "%s", link);
    snprintf(mounted->parent, sizeof mounted->parent, "%s", parent);
    return camera->near < camera->far ||
           json_invalid(err, "'near' (%g) must be less than 'far' (%g)", camera->near, camera->far);
}

bool read_camera_or_name(const cJSON *json, const struct state *state,
                         struct mounted_camera *mounted, struct error *err)
{
    if (!cJSON_IsString(json)) {
        return read_camera(json, mounted, err);
    }
    const struct mounted_camera *named = state_find_camera(state, json->valuestring, err);
    if (named) {
        *mounted = *named;
    }
    return named != NULL;
}
