#include "daemon/schema/read.h"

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

struct pose_parts {
    struct vec3 position, rpy_deg;
    double xyzw[4], wxyz[4];
};

static const struct key rows[] = {
    {"position", KEY_VECTOR(pose_parts, position),
     .doc = "The position in metres. It can be combined with one of `quat_xyzw`, `quat_wxyz` and "
            "`rpy_deg`."},
    {"quat_xyzw", KEY_VECTOR(pose_parts, xyzw), .fallback = "",
     .doc = "The rotation as a quaternion, with w last."},
    {"quat_wxyz", KEY_VECTOR(pose_parts, wxyz), .fallback = "",
     .doc = "The rotation as a quaternion, with w first."},
    {"rpy_deg", KEY_VECTOR(pose_parts, rpy_deg),
     .doc = "The rotation as roll, pitch and yaw in degrees, about the fixed X, Y and Z axes in "
            "that order."},
    {"pose", KEY_COORDINATES, .form = "list[list[number, 4], 4]",
     .doc = "A rigid local-to-world matrix, instead of a position and a rotation."},
};
const struct keys pose_keys = {KEYS("pose", pose_parts, rows)};

unsigned pose_fields(const cJSON *json)
{
    bool whole = json_get(json, "pose");
    bool turned =
        json_get(json, "quat_xyzw") || json_get(json, "quat_wxyz") || json_get(json, "rpy_deg");
    return (whole || json_get(json, "position") ? FIELD_POSITION : 0) |
           (whole || turned ? FIELD_ROTATION : 0);
}

bool read_pose(const cJSON *json, struct affine *pose, struct error *err)
{
    struct pose_parts parts = {.xyzw = {0, 0, 0, 1}};
    if (!json_exclusive(json, "pose position", err) ||
        !json_exclusive(json, "pose " ROTATION_KEYS, err) ||
        !keys_read(&pose_keys, json, &parts, err)) {
        return false;
    }
    if (json_get(json, "pose")) {
        double m[16];
        return json_matrix(json, "pose", 4, m, err) && read_rigid(m, pose, err);
    }
    double *q = parts.xyzw;
    bool w_first = json_get(json, "quat_wxyz");
    for (int i = 0; w_first && i < 4; i++) {
        q[i] = parts.wxyz[(i + 1) % 4];
    }
    if (json_get(json, "rpy_deg")) {
        quaternion_from_rpy(vec3_scale(parts.rpy_deg, M_PI / 180), q);
    }
    if (fabs(q[0]) + fabs(q[1]) + fabs(q[2]) + fabs(q[3]) <= 1e-9) {
        return json_invalid(err, "'%s' must not be zero", w_first ? "quat_wxyz" : "quat_xyzw");
    }
    *pose = affine_from_parts(parts.position, q, (struct vec3){1, 1, 1});
    read_plain_zeros(pose);
    return true;
}

static bool read_member(const struct key *key, const cJSON *json, void *member, struct error *err)
{
    (void)key;
    return read_pose(json, member, err);
}

static void write_member(const struct key *key, const void *member, const struct key_output *out)
{
    (void)key;
    json_put_pose(out->json, "pose", member);
}

const struct key_type key_pose = {"keys", .read = read_member, .write = write_member};
