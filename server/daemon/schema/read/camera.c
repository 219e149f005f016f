#include "daemon/schema/read.h"

enum axes { AXES_OPENCV, AXES_OPENGL, AXES_ROS };

// The columns are OpenCV's axes in those of the given pose.
static const struct affine from_opencv[] = {
    [AXES_OPENCV] = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}},
    [AXES_OPENGL] = {{{1, 0, 0, 0}, {0, -1, 0, 0}, {0, 0, -1, 0}}},
    [AXES_ROS] = {{{0, 0, 1, 0}, {-1, 0, 0, 0}, {0, -1, 0, 0}}},
};

struct aim {
    struct vec3 eye, target, up;
    int axes; // enum axes.
};

static const struct key aim_rows[] = {
    {"eye", KEY_VECTOR(aim, eye), .fallback = "",
     .doc = "The camera's position, for aiming it at `target` instead of giving a pose."},
    {"target", KEY_VECTOR(aim, target), .fallback = "",
     .doc = "The point that the camera looks at from `eye`."},
    {"up", KEY_VECTOR(aim, up), .initial = {0, 0, 1},
     .fallback = "+Z, or +Y when looking straight up or down",
     .doc = "With `eye` and `target`, the direction that is up in the image."},
    {"axes", KEY_CHOICE(aim, axes, "opencv opengl ros"),
     .doc = "The axis convention of the given pose or rotation. `opencv` has y down and z forward, "
            "`opengl` has y up and z backward, and `ros` has x forward and z up."},
};
static const struct keys aim_keys = {KEYS("aim", aim, aim_rows)};

static const struct key calibration_rows[] = {
    {"path", .form = "path", .flags = KEY_REQUIRED, .doc = "The path of the calibration file."},
    {"entry", .form = "name", .doc = "The name of the camera to read, if the file has several."},
    {"relative_to", .form = "name",
     .doc = "The name of another camera in the file. The pose that you give is then that camera's, "
            "and `entry` is placed relative to it by the file's extrinsics."},
    {"unit", KEY_RANGE(1e-9, LIMIT_COORDINATE), .form = "choice | number", .choices = "mm cm m",
     .doc = "With `relative_to`, the unit of the file's translations if the file states none. A "
            "number is the length of one unit in metres."},
};
static const struct keys calibration_keys = {KEYS("calibration", mounted_camera, calibration_rows)};

static const struct key rows[] = {
    {KEY_PART(mounted_camera, camera, optics_keys), .flags = KEY_BY_RULE},
    {"calibration", .form = "path | keys", .keys = &calibration_keys, .flags = KEY_CLIENT,
     .doc = "A [calibration file](calibration.md#in-scenes-and-commands) to read the camera from, "
            "in a scene file or a dict. The other keys add to what it holds."},
    {.keys = &aim_keys},
    {"parent", KEY_AT(mounted_camera, parent, &key_text), .flags = KEY_SPARSE,
     .doc = "The name of an object to attach the camera to. The camera's pose is then relative to "
            "that object, ignoring its scale, and the camera moves with it."},
    {"link", KEY_AT(mounted_camera, link, &key_text), .flags = KEY_SPARSE,
     .doc = "The name of the link to attach the camera to, if `parent` is a [robot](robots.md)."},
};
const struct keys camera_keys = {KEYS("camera", mounted_camera, rows)};

static bool read_look_at(const cJSON *json, const struct aim *aim, struct affine *pose,
                         struct error *err)
{
    if (!json_require(json, "eye target", err) ||
        !json_exclusive(json, "eye axes position pose " ROTATION_KEYS, err)) {
        return false;
    }
    struct vec3 forward = vec3_unit(vec3_sub(aim->target, aim->eye));
    if (vec3_length(forward) < 0.5) {
        return json_invalid(err, "'eye' and 'target' must differ");
    }
    struct vec3 right = vec3_cross(forward, vec3_unit(aim->up));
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
    affine_set_column(pose, 3, aim->eye);
    return true;
}

static bool read_placement(const cJSON *json, struct affine *pose, struct error *err)
{
    struct aim aim = {0};
    keys_default(&aim_keys, &aim);
    if (!keys_read(&aim_keys, json, &aim, err)) {
        return false;
    }
    if (json_get(json, "eye") || json_get(json, "target") || json_get(json, "up")) {
        return read_look_at(json, &aim, pose, err);
    }
    if (!read_pose(json, pose, err)) {
        return false;
    }
    *pose = affine_multiply(pose, &from_opencv[aim.axes]);
    return true;
}

bool read_camera(const cJSON *json, struct mounted_camera *mounted, struct error *err)
{
    struct camera *camera = &mounted->camera;
    *mounted = (struct mounted_camera){0};
    keys_default(&camera_keys, mounted);
    if (!keys_parse(&camera_keys, json, mounted, err) || !read_lens(json, mounted, err) ||
        !read_placement(json, &camera->pose, err)) {
        return false;
    }
    if (*mounted->link && !*mounted->parent) {
        return json_invalid(err, "'link' needs a 'parent', the robot that has it");
    }
    read_plain_zeros(&camera->pose);
    return camera->near < camera->far ||
           json_invalid(err, "'near' (%g) must be less than 'far' (%g)", camera->near, camera->far);
}

bool read_placed_camera(const cJSON *json, const struct state *state,
                        struct mounted_camera *mounted, struct placed_camera *placed,
                        struct error *err)
{
    const char *name = cJSON_GetStringValue(json);
    const struct mounted_camera *named = name ? state_find_camera(state, name, err) : NULL;
    if (named) {
        *mounted = *named;
    }
    return (name ? named != NULL : read_camera(json, mounted, err)) &&
           state_place_camera(state, mounted, placed, err);
}
