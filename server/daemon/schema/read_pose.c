#include "daemon/schema/read_pose.h"

// A rotation that was printed with four decimals still passes.
#define RIGID_TOLERANCE 1e-3

bool read_vector(const cJSON *json, const char *key, struct vec3 *out, struct error *err)
{
    double v[3] = {out->x, out->y, out->z};
    bool ok = json_numbers(json, key, 3, -LIMIT_COORDINATE, LIMIT_COORDINATE, v, err);
    *out = vec3_from_doubles(v);
    return ok;
}

void read_plain_zeros(struct affine *pose)
{
    for (int i = 0; i < 12; i++) {
        pose->m[i / 4][i % 4] += 0.0;
    }
}

bool read_rigid(const double m[16], struct affine *pose, struct error *err)
{
    bool bounded = true;
    for (int i = 0; i < 16; i++) {
        bounded &= fabs(m[i]) <= LIMIT_COORDINATE;
    }
    if (!bounded) {
        return json_invalid(err, "'pose' must hold finite numbers within %g", LIMIT_COORDINATE);
    }
    if (fabs(m[12]) + fabs(m[13]) + fabs(m[14]) + fabs(m[15] - 1) > 1e-6) {
        return json_invalid(err, "the last row of 'pose' must be 0, 0, 0, 1; is it transposed?");
    }
    memcpy(pose->m, m, sizeof pose->m);
    read_plain_zeros(pose);
    for (int i = 0; i < 3; i++) {
        for (int j = i; j < 3; j++) {
            double product = vec3_dot(affine_column(pose, i), affine_column(pose, j));
            if (fabs(product - (i == j)) > RIGID_TOLERANCE) {
                return json_invalid(err, "'pose' must be a rotation and a translation, with no "
                                         "scale or shear");
            }
        }
    }
    return affine_determinant(pose) > 0 ||
           json_invalid(err, "'pose' is a reflection; it must be a rotation and a translation");
}

static bool read_rotation(const cJSON *json, double xyzw[4], struct error *err)
{
    if (json_get(json, "rpy_deg")) {
        struct vec3 degrees = {0};
        bool ok = read_vector(json, "rpy_deg", &degrees, err);
        quaternion_from_rpy(vec3_scale(degrees, M_PI / 180), xyzw);
        return ok;
    }
    bool w_first = json_get(json, "quat_wxyz");
    const char *key = w_first ? "quat_wxyz" : "quat_xyzw";
    double q[4] = {0, 0, 0, 1};
    if (!json_numbers(json, key, 4, -LIMIT_COORDINATE, LIMIT_COORDINATE, q, err)) {
        return false;
    }
    for (int i = 0; i < 4; i++) {
        xyzw[i] = q[(i + w_first) % 4];
    }
    return fabs(q[0]) + fabs(q[1]) + fabs(q[2]) + fabs(q[3]) > 1e-9 ||
           json_invalid(err, "'%s' must not be zero", key);
}

bool read_pose(const cJSON *json, struct affine *pose, unsigned *given, struct error *err)
{
    if (!json_exclusive(json, "pose position", err) ||
        !json_exclusive(json, "pose " ROTATION_KEYS, err)) {
        return false;
    }
    if (json_get(json, "pose")) {
        *given |= FIELD_POSITION | FIELD_ROTATION;
        double m[16];
        return json_matrix(json, "pose", 4, m, err) && read_rigid(m, pose, err);
    }
    struct vec3 position = {0};
    double xyzw[4];
    if (!read_vector(json, "position", &position, err) || !read_rotation(json, xyzw, err)) {
        return false;
    }
    *pose = affine_from_parts(position, xyzw, (struct vec3){1, 1, 1});
    read_plain_zeros(pose);
    bool turned =
        json_get(json, "quat_xyzw") || json_get(json, "quat_wxyz") || json_get(json, "rpy_deg");
    *given |= (json_get(json, "position") ? FIELD_POSITION : 0) | (turned ? FIELD_ROTATION : 0);
    return true;
}
