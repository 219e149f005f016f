#include "daemon/schema/read.h"

#include "common/camera/lens.h"
#include "core/base/memory.h"
#include "core/base/words.h"

#define MOST_TILT 1.0 // Radians.

static void write_matrix(const struct key *key, const void *whole, const struct key_output *out)
{
    const struct camera *camera = whole;
    json_open_list(out->json, key->name);
    json_put_vector(out->json, NULL, (struct vec3){camera->fx, camera->skew, camera->cx});
    json_put_vector(out->json, NULL, (struct vec3){0, camera->fy, camera->cy});
    json_put_vector(out->json, NULL, (struct vec3){0, 0, 1});
    json_close_list(out->json);
}

static void write_distortion(const struct key *key, const void *whole, const struct key_output *out)
{
    const struct lens *lens = &((const struct camera *)whole)->lens;
    if (lens->coefficient_count > 0) {
        json_put_numbers(out->json, key->name, lens->coefficients, lens->coefficient_count);
    }
}

static void write_beams(const struct key *key, const void *whole, const struct key_output *out)
{
    const struct camera *camera = whole;
    if (camera->lens.kind == LENS_LIDAR) {
        json_put_numbers(out->json, key->name, camera->lens.elevations_deg, camera->height);
    }
}

static const struct key_type key_matrix = {"list[list[number, 3], 3]", .write = write_matrix};
static const struct key_type key_distortion = {"list[number]", .write = write_distortion};
static const struct key_type key_beams = {"list[number, 1, None]", .write = write_beams};

static const struct key rows[] = {
    {"width", KEY_NUMBER(camera, width, 1, LIMIT_IMAGE_SIDE), .initial = {640},
     .flags = KEY_HIGH_LIMITS, .doc = "The image width, in pixels."},
    {"height", KEY_NUMBER(camera, height, 1, LIMIT_IMAGE_SIDE), .initial = {480},
     .flags = KEY_HIGH_LIMITS, .doc = "The image height, in pixels."},
    {"K", .type = &key_matrix, KEY_COORDINATES, .fallback = "",
     .doc = "The intrinsic matrix: `[[fx, skew, cx], [0, fy, cy], [0, 0, 1]]`."},
    {"fov_x_deg", KEY_RANGE(0.001, 360), .form = "number", .fallback = "depends on `lens`",
     .doc = "The horizontal field of view, instead of `K`. Pixels are then square, and the "
            "principal point is ((W-1)/2, (H-1)/2)."},
    {"fov_y_deg", KEY_RANGE(0.001, 360), .form = "number",
     .doc = "The vertical field of view, instead of `fov_x_deg`."},
    {"view_width", KEY_RANGE(1e-6, LIMIT_COORDINATE), .form = "number",
     .doc = "The width of an orthographic camera's view in metres, instead of `K`."},
    {KEY_POSE(camera, pose), .flags = KEY_BY_RULE},
    {"near", KEY_NUMBER(camera, near, 1e-9, LIMIT_COORDINATE), .initial = {0.01},
     .doc = "The near clipping limit, in metres. It applies to depth on pinhole and orthographic "
            "lenses, and to distance along the ray on the others."},
    {"far", KEY_NUMBER(camera, far, 1e-9, 10 * LIMIT_COORDINATE), .initial = {10000},
     .doc = "The far clipping limit, measured like `near`."},
    {"lens", KEY_CHOICE(camera, lens.kind, LENS_NAMES), .flags = KEY_SPARSE,
     .doc = "The [projection model](cameras.md#lenses)."},
    {"distortion", .type = &key_distortion, KEY_COORDINATES, .most = LENS_COEFFICIENTS,
     .doc = "The distortion coefficients, in OpenCV's order."},
    {"distortion_model", KEY_CHOICE(camera, lens.distortion_model, DISTORTION_MODEL_NAMES),
     .flags = KEY_SPARSE,
     .doc =
         "The [distortion model](cameras.md#distortion-models) that the coefficients belong to."},
    {"max_angle_deg", KEY_NUMBER(camera, lens.max_angle_deg, 0.001, 180),
     .flags = KEY_SPARSE | KEY_BY_RULE,
     .doc = "On a pinhole or fisheye lens, pixels whose rays are more than this angle from the "
            "optical axis are black and have no labels."},
    {"elevations_deg", .type = &key_beams, KEY_RANGE(-90, 90), .most = LIMIT_BEAMS,
     .doc = "The elevation angles of a lidar's beams, one for each image row. Up is positive."},
    {"baseline", KEY_NUMBER(camera, baseline, 1e-9, LIMIT_COORDINATE), .flags = KEY_SPARSE,
     .doc = "The distance in metres to the other camera of a stereo pair. The `disparity` pass "
            "needs it."},
};
const struct keys optics_keys = {KEYS("optics", camera, rows)};

static bool check_size(const struct camera *camera, struct error *err)
{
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

static bool check_keys(const cJSON *json, enum lens_kind kind, struct error *err)
{
    static const char *const foreign[] = {
        [LENS_PINHOLE] = "view_width elevations_deg",
        [LENS_FISHEYE] = "view_width elevations_deg",
        [LENS_ORTHOGRAPHIC] = "fov_x_deg fov_y_deg distortion max_angle_deg elevations_deg",
        [LENS_EQUIRECTANGULAR] = "view_width distortion max_angle_deg elevations_deg",
        [LENS_LIDAR] = "fov_y_deg view_width distortion max_angle_deg",
    };
    const cJSON *member;
    cJSON_ArrayForEach (member, json) {
        if (!cJSON_IsNull(member) && words_find(foreign[kind], member->string) >= 0) {
            return json_invalid(err, "the lens '%s' takes no '%s'", words_at(LENS_NAMES, kind).text,
                                member->string);
        }
    }
    return json_exclusive(json, "K fov_x_deg fov_y_deg view_width", err);
}

static bool read_distortion(const cJSON *json, struct lens *lens, struct error *err)
{
    const cJSON *list = NULL;
    if (!json_list(json, "distortion", INT32_MAX, &list, err)) {
        return false;
    }
    int count = cJSON_GetArraySize(list);
    if (lens->kind == LENS_FISHEYE && count != 0 && count != 4) {
        return json_invalid(err, "a fisheye's 'distortion' is 4 numbers, not %d", count);
    }
    if (count != 0 && count != 4 && count != 5 && count != 8 && count != 12 && count != 14) {
        return json_invalid(err, "'distortion' is 4, 5, 8, 12 or 14 numbers, not %d", count);
    }
    if (lens->distortion_model != DISTORTION_OPENCV && count != 5) {
        return json_invalid(
            err, "this 'distortion_model' needs a pinhole whose 'distortion' is 5 numbers");
    }
    lens->coefficient_count = count;
    return json_numbers(json, "distortion", count, -LIMIT_COORDINATE, LIMIT_COORDINATE,
                        lens->coefficients, err) &&
           (fmax(fabs(lens->coefficients[12]), fabs(lens->coefficients[13])) <= MOST_TILT ||
            json_invalid(err, "the tilt in 'distortion' is at most %g radian each way",
                         MOST_TILT)) &&
           json_number(json, "max_angle_deg", 0.001, lens->kind == LENS_FISHEYE ? 180 : 89.9,
                       &lens->max_angle_deg, err);
}

static bool read_beams(const cJSON *json, struct camera *camera, double *elevations_deg,
                       struct error *err)
{
    const cJSON *list = NULL;
    if (!json_require(json, "elevations_deg", err) ||
        !json_list(json, "elevations_deg", LIMIT_BEAMS, &list, err)) {
        return false;
    }
    int count = cJSON_GetArraySize(list);
    if (count == 0) {
        return json_invalid(err, "'elevations_deg' must list at least one beam");
    }
    if (json_get(json, "height") && camera->height != count) {
        return json_invalid(err, "'height' is %d, but 'elevations_deg' lists %d beams",
                            camera->height, count);
    }
    camera->height = count;
    return json_numbers(json, "elevations_deg", count, -90, 90, elevations_deg, err);
}

static bool read_view_width(const cJSON *json, struct camera *camera, struct error *err)
{
    double metres = 0;
    if (!json_number(json, "view_width", 1e-6, LIMIT_COORDINATE, &metres, err)) {
        return false;
    }
    if (metres == 0) {
        return json_invalid(err, "an orthographic lens needs 'view_width' in metres, or 'K'");
    }
    camera->fx = camera->fy = camera->width / metres;
    return true;
}

static bool read_field_of_view(const cJSON *json, struct camera *camera, struct error *err)
{
    enum lens_kind kind = camera->lens.kind;
    bool vertical = json_get(json, "fov_y_deg");
    const char *key = vertical ? "fov_y_deg" : "fov_x_deg";
    double degrees = kind == LENS_PINHOLE ? 60 : kind == LENS_FISHEYE ? 180 : 360;
    double widest = kind == LENS_PINHOLE ? 179.999 : vertical && kind != LENS_FISHEYE ? 180 : 360;
    if (!json_number(json, key, 0.001, widest, &degrees, err)) {
        return false;
    }
    double half = degrees * M_PI / 360;
    double radius = kind == LENS_PINHOLE   ? tan(half)
                    : kind == LENS_FISHEYE ? lens_fisheye_radius(&camera->lens, half)
                                           : half;
    if (!(radius > 0)) {
        return json_invalid(err, "the 'distortion' folds back before %g degrees", degrees);
    }
    camera->fx = camera->fy = (vertical ? camera->height : camera->width) / 2.0 / radius;
    if (kind == LENS_LIDAR) {
        camera->fy = 1;
        camera->cy = 0;
    } else if (kind == LENS_EQUIRECTANGULAR && !json_get(json, key)) {
        camera->fy = camera->height / M_PI;
    }
    return true;
}

bool read_lens(const cJSON *json, struct mounted_camera *mounted, struct error *err)
{
    struct camera *camera = &mounted->camera;
    struct lens *lens = &camera->lens;
    if (!keys_read(&optics_keys, json, camera, err) || !check_keys(json, lens->kind, err) ||
        !check_size(camera, err) || !read_distortion(json, lens, err) ||
        (lens->kind == LENS_LIDAR && !read_beams(json, camera, mounted->elevations_deg, err))) {
        return false;
    }
    camera->cx = (camera->width - 1) / 2.0;
    camera->cy = (camera->height - 1) / 2.0;
    bool ok = json_get(json, "K")              ? read_matrix(json, camera, err)
              : camera_is_orthographic(camera) ? read_view_width(json, camera, err)
                                               : read_field_of_view(json, camera, err);
    return ok && lens_prepare(camera, err);
}
