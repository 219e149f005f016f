#include "daemon/schema/read_lens.h"

#include "common/camera/lens.h"
#include "core/base/memory.h"
#include "core/base/words.h"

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
    if (count != 0 && count != 4 && count != 5 && count != 8 && count != 12) {
        return json_invalid(err, "'distortion' is 4, 5, 8 or 12 numbers, not %d%s", count,
                            count == 14 ? "; OpenCV's tilted sensor is not supported" : "");
    }
    lens->coefficient_count = count;
    return json_numbers(json, "distortion", count, -1e9, 1e9, lens->coefficients, err) &&
           json_number(json, "max_angle_deg", 0.001, lens->kind == LENS_FISHEYE ? 180 : 89.9,
                       &lens->max_angle_deg, err);
}

static bool read_beams(const cJSON *json, struct camera *camera, struct error *err)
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
    return json_numbers(json, "elevations_deg", count, -90, 90, camera->lens.elevations_deg, err);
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

bool read_lens(const cJSON *json, struct camera *camera, struct error *err)
{
    struct lens *lens = &camera->lens;
    if (!json_choice(json, "lens", LENS_NAMES, &lens->kind, err) ||
        !check_keys(json, lens->kind, err) || !read_size(json, camera, err) ||
        !read_distortion(json, lens, err) ||
        (lens->kind == LENS_LIDAR && !read_beams(json, camera, err)) ||
        !json_number(json, "baseline", 1e-9, LIMIT_COORDINATE, &camera->baseline, err)) {
        return false;
    }
    camera->cx = (camera->width - 1) / 2.0;
    camera->cy = (camera->height - 1) / 2.0;
    bool ok = json_get(json, "K")              ? read_matrix(json, camera, err)
              : camera_is_orthographic(camera) ? read_view_width(json, camera, err)
                                               : read_field_of_view(json, camera, err);
    return ok && lens_prepare(camera, err);
}
