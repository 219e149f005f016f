#include "daemon/schema/read_object.h"

#include "daemon/schema/read_look.h"
#include "daemon/schema/read_outdoors.h"
#include "daemon/schema/read_particles.h"
#include "daemon/schema/read_portal.h"
#include "daemon/schema/read_pose.h"

#define GEOMETRY_KEYS "shape model unit up_axis"
#define PLACING_KEYS "size scale " POSE_KEYS
#define SMALLEST 1e-9 // Of a size or a scale.

static bool read_scale(const cJSON *json, struct object_spec *spec, struct error *err)
{
    const cJSON *given = json_get(json, "scale");
    struct vec3 *scale = &spec->body.scale;
    if (!given) {
        return true;
    }
    spec->given |= FIELD_SCALE;
    if (cJSON_IsArray(given)) {
        if (!read_vector(json, "scale", scale, err)) {
            return false;
        }
    } else if (json_number(json, "scale", -LIMIT_COORDINATE, LIMIT_COORDINATE, &scale->x, err)) {
        scale->y = scale->z = scale->x;
    } else {
        return false;
    }
    return fmin(fabs(scale->x), fmin(fabs(scale->y), fabs(scale->z))) >= SMALLEST ||
           json_invalid(err, "'scale' must not be zero");
}

static bool read_size(const cJSON *json, struct object_spec *spec, struct error *err)
{
    const cJSON *given = json_get(json, "size");
    if (!given) {
        return true;
    }
    bool flat = cJSON_GetArraySize(given) == 2 || spec->body.shape == SHAPE_PLANE;
    double size[3] = {1, 1, 1};
    spec->given |= FIELD_SIZE | (flat ? FIELD_FLAT_SIZE : 0);
    bool ok = json_numbers(json, "size", flat ? 2 : 3, SMALLEST, LIMIT_COORDINATE, size, err);
    spec->body.size = vec3_from_doubles(size);
    return ok;
}

static bool read_placing(const cJSON *json, struct object_spec *spec, struct error *err)
{
    return read_pose(json, &spec->body.pose, &spec->given, err) && read_scale(json, spec, err) &&
           read_size(json, spec, err);
}

static bool read_model(const cJSON *json, struct body *body, struct error *err)
{
    static const double units[] = {0.001, 0.01, 1};
    int unit = -1, axis = -1;
    if (!read_asset(json, "model", &body->model, err) ||
        !json_choice(json, "unit", "mm cm m", &unit, err) ||
        !json_choice(json, "up_axis", "y z", &axis, err)) {
        return false;
    }
    body->unit = unit < 0 ? 0 : units[unit];
    body->up_axis = axis < 0 ? -1 : MODEL_AXIS_Y + axis;
    return true;
}

static bool read_geometry(const cJSON *json, struct object_spec *spec, struct error *err)
{
    int shape = SHAPE_NONE;
    if (!json_exclusive(json, "shape model particles terrain", err) ||
        !json_choice(json, "shape", SHAPE_NAMES, &shape, err)) {
        return false;
    }
    const cJSON *particles = json_get(json, "particles");
    if (particles) {
        spec->body.shape = SHAPE_BOX; // It lends them its material.
        return json_exclusive(json, "particles unit up_axis", err) &&
               read_particles(particles, spec, err) && read_placing(json, spec, err);
    }
    shape = json_get(json, "terrain") ? SHAPE_PLANE : shape; // It lends the tiles its material.
    spec->body.shape = shape;
    spec->body.size.z = shape == SHAPE_CAPSULE ? 2 : 1;
    if (shape == SHAPE_NONE && !json_get(json, "model")) {
        return json_invalid(err, "give one of 'shape', 'model', 'mesh' and 'particles'");
    }
    bool ok = shape == SHAPE_NONE
                  ? read_model(json, &spec->body, err)
                  : json_exclusive(json,
                                   json_get(json, "terrain") ? "terrain unit up_axis"
                                                             : "shape unit up_axis",
                                   err);
    return ok && read_placing(json, spec, err) && object_check_size(&spec->body, spec, err);
}

bool read_joint_value(const cJSON *joint, double *value, struct error *err)
{
    *value = cJSON_GetNumberValue(joint);
    return fabs(*value) <= LIMIT_COORDINATE ||
           json_expected(joint, joint->string, "a number of radians or metres", err);
}

static bool read_joints(const cJSON *json, struct object_spec *spec, struct error *err)
{
    const cJSON *joints = NULL, *joint;
    if (!json_map(json, "joints", LIMIT_LINKS, &joints, err)) {
        return false;
    }
    cJSON_ArrayForEach (joint, joints) {
        ARRAY_PUSH(spec->joints, (struct joint_change){.name = joint->string});
        if (!read_joint_value(joint, &spec->joints.items[spec->joints.count - 1].value, err)) {
            error_prefix(err, "joints");
            return false;
        }
    }
    return true;
}

static struct object_spec default_spec(void)
{
    return (struct object_spec){
        .body = {.shape = SHAPE_NONE, .size = {1, 1, 1}, .up_axis = -1, .scale = {1, 1, 1}},
        .look = {.visible = true,
                 .override = override_none,
                 .playback = {.clip = POSE_REST, .loop = true, .speed = 1}},
    };
}

bool read_object(const cJSON *json, struct object_spec *spec, struct error *err)
{
    *spec = default_spec();
    bool ok = (!cJSON_IsObject(json) || json_name(json, "name", &spec->name, err)) &&
              json_keys(json,
                        "name particles groom terrain scatter joints " GEOMETRY_KEYS
                        " " PLACING_KEYS " " LOOK_KEYS,
                        err) &&
              json_require(json, "name", err) && read_geometry(json, spec, err) &&
              read_asset(json, "groom", &spec->groom, err) && read_look(json, spec, err) &&
              read_portal_over(NULL, spec, err) && read_outdoors(json, spec, err) &&
              read_joints(json, spec, err);
    if (!ok && spec->name) {
        error_prefix(err, "object '%.255s'", spec->name);
    }
    return ok;
}

bool read_change(const cJSON *json, struct object_spec *spec, struct error *err)
{
    *spec = default_spec();
    if (json_get(json, "shape") || json_get(json, "model") || json_get(json, "mesh") ||
        json_get(json, "particles") || json_get(json, "groom")) {
        return json_invalid(
            err,
            "its shape, model, mesh, particles or groom cannot change; remove it and spawn anew");
    }
    return json_keys(json, "joints " PLACING_KEYS " " LOOK_KEYS, err) &&
           read_placing(json, spec, err) && read_look(json, spec, err) &&
           read_joints(json, spec, err);
}

bool read_body(const cJSON *json, struct body *body, struct error *err)
{
    struct object_spec spec = default_spec();
    bool ok =
        json_keys(json, GEOMETRY_KEYS " " PLACING_KEYS, err) && read_geometry(json, &spec, err);
    *body = spec.body;
    return ok;
}
