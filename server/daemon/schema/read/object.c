#include "daemon/schema/read.h"

static void write_size(const struct key *key, const void *whole, const struct key_output *out)
{
    const struct body *body = whole;
    json_put_numbers(out->json, key->name, (double[]){body->size.x, body->size.y, body->size.z},
                     body->shape == SHAPE_PLANE ? 2 : 3);
}

static const struct key_type key_size = {"list[number, 2, 3]", .write = write_size};

static void write_place(const struct key *key, const void *member, const struct key_output *out)
{
    struct affine rotation = *(const struct affine *)member;
    affine_set_column(&rotation, 3, (struct vec3){0});
    bool turned = false;
    for (int i = 0; i < 12; i++) {
        turned |= rotation.m[i / 4][i % 4] != affine_identity.m[i / 4][i % 4];
    }
    if (turned) {
        key_pose.write(key, member, out);
    } else {
        json_put_vector(out->json, "position", affine_column(member, 3));
    }
}

static const struct key_type key_place = {"keys", .write = write_place};

static bool read_pre_transform(const struct key *key, const cJSON *value, void *member,
                               struct error *err)
{
    struct affine *transform = member;
    cJSON holder = {.type = cJSON_Object, .child = (cJSON *)value};
    double m[16];
    if (!json_matrix(&holder, key->name, 4, m, err)) {
        return false;
    }
    memcpy(transform->m, m, sizeof transform->m);
    return (m[12] == 0 && m[13] == 0 && m[14] == 0 && m[15] == 1 &&
            fabs(affine_determinant(transform)) >= pow(OBJECT_SMALLEST, 3)) ||
           json_invalid(err, "'%s' must have an inverse, and a last row of 0, 0, 0, 1", key->name);
}

static void write_pre_transform(const struct key *key, const void *member,
                                const struct key_output *out)
{
    if (affine_determinant(member) != 0) {
        json_put_pose(out->json, key->name, member);
    }
}

static const struct key_type key_pre_transform = {"list[list[number, 4], 4]", read_pre_transform,
                                                  .write = write_pre_transform};

static const struct key placing_rows[] = {
    {"size", .type = &key_size, KEY_RANGE(OBJECT_SMALLEST, LIMIT_COORDINATE),
     .fallback = "[1, 1, 1], or [1, 1, 2] for a capsule",
     .doc = "The full extents of a shape along x, y and z, in metres. A plane takes two."},
    {KEY_AT(body, pose, &key_place), .keys = &pose_keys},
    {"scale", KEY_VECTOR(body, scale), .initial = {1, 1, 1}, .flags = KEY_ONE_FOR_ALL | KEY_SPARSE,
     .doc = "Scale factors, none of which may be zero. A negative factor mirrors the object "
            "without turning it inside out."},
};
static const struct keys placing_keys = {KEYS("placing", body, placing_rows)};

static const struct key mesh_rows[] = {
    {"vertices", .form = "array", .flags = KEY_REQUIRED,
     .doc = "The vertex positions, of shape (N, 3)."},
    {"faces", .form = "array", .flags = KEY_REQUIRED,
     .doc = "The triangles, of shape (M, 3), as zero-based indices into `vertices`."},
    {"normals", .form = "array", .doc = "The vertex normals, of shape (N, 3)."},
    {"uv", .form = "array", .doc = "The texture coordinates, of shape (N, 2)."},
};
static const struct keys mesh_keys = {KEYS("mesh", body, mesh_rows)};

static const struct key body_rows[] = {
    {"shape", KEY_CHOICE(body, shape, SHAPE_NAMES), .initial = {SHAPE_NONE}, .flags = KEY_SPARSE,
     .doc = "A primitive shape with the given `size`, centred on the object's origin."},
    {"model", KEY_AT(body, model, &key_asset),
     .doc = "A [model file](models.md), instead of a shape."},
    {"mesh", .form = "keys", .keys = &mesh_keys, .flags = KEY_CLIENT,
     .doc = "A triangle mesh given as arrays, instead of a shape."},
    {"procedural", .form = "keys", .keys = &procedural_keys, .flags = KEY_CLIENT,
     .doc = "A [prop or piece of furniture](procedural.md) that is generated from a seed, instead "
            "of a shape."},
    {"unit", KEY_CHOICE(body, unit, UNIT_NAMES), .low = UNIT_MM, .flags = KEY_SPARSE,
     .doc = "The unit of length of a model or mesh. It overrides what the file declares."},
    {"up_axis", KEY_CHOICE(body, up_axis, "y z"), .low = MODEL_AXIS_Y, .initial = {-1},
     .flags = KEY_SPARSE,
     .doc = "The up axis of a model or mesh. It overrides what the file declares."},
    {"pre_transform", KEY_AT(body, pre_transform, &key_pre_transform), KEY_COORDINATES,
     .doc = "An affine transform of a model or mesh within the object's frame. It is applied after "
            "`unit` and `up_axis`, and before `scale`. A robot cannot have one."},
    {"package_paths", .form = "path | list[path]", .flags = KEY_CLIENT,
     .doc = "The folders that are [searched](robots.md#robots) for a URDF's `package://` paths."},
    {"mesh_up_axis", .form = "choice", .choices = "y z", .flags = KEY_CLIENT,
     .doc = "The [up axis of the mesh files](robots.md#which-way-up-meshes-are) that a URDF refers "
            "to."},
    {"xacro_args", .form = "map[text | number | bool]", .flags = KEY_CLIENT,
     .doc = "The arguments of a [xacro file](robots.md#xacro)."},
    {"tolerance", .form = "number", .low = 1e-6, .high = 1e6, .flags = KEY_CLIENT,
     .fallback = "0.0001",
     .doc = "The maximum distance in metres between the surfaces of a [STEP or IGES "
            "file](conversion.md#step-and-iges) and the mesh that is made from them."},
    {"variant", .form = "text", .flags = KEY_CLIENT,
     .doc = "The name of a glTF model's [material variant](gltf.md#material-variants)."},
    {KEY_WITH(placing_keys)},
};
const struct keys body_keys = {KEYS("body", body, body_rows)};

static const struct key state_rows[] = {
    {"label", KEY_AT(object_spec, label, &key_name),
     .doc = "The object's semantic [class](labels.md#classes)."},
    {KEY_PART(object_spec, look, look_keys)},
    {"joints", KEY_COORDINATES, .form = "map[number]",
     .doc = "The joint values of a [URDF robot](robots.md), in radians or metres."},
    {"keypoints", KEY_COORDINATES, .form = "map[list[number, 3] | keys]", .keys = &keypoint_keys,
     .doc = "Named [keypoints](scenes.md#keypoints), which are reported in the per-object ground "
            "truth."},
    {"surface", .form = "keys", .keys = &portal_keys,
     .doc = "Makes a flat object a [mirror, portal or monitor](surfaces.md)."},
};
static const struct keys state_keys = {KEYS("state", object_spec, state_rows)};

static const struct key change_rows[] = {
    {KEY_PART(object_spec, body, placing_keys)},
    {KEY_WITH(state_keys)},
};
const struct keys change_keys = {KEYS("change", object_spec, change_rows)};

static bool read_own_lights(const struct key *key, const cJSON *value, void *member,
                            struct error *err)
{
    return cJSON_IsBool(value) ? key_bool.read(key, value, member, err)
           : cJSON_IsNumber(value)
               ? key_number.read(key, value, member, err)
               : json_expected(value, key->name, "true, false or a number", err);
}

static const struct key_type key_own_lights = {"bool | number", .read = read_own_lights};

static const struct key object_rows[] = {
    {"name", KEY_AT(object_spec, name, &key_name), .flags = KEY_REQUIRED,
     .doc = "The object's name, which must be unique in the world."},
    {KEY_PART(object_spec, body, body_keys)},
    {KEY_WITH(state_keys)},
    {"own_lights", KEY_AT(object_spec, own_lights, &key_own_lights), KEY_RANGE(0, 1e6),
     .fallback = "false",
     .doc = "Turns on the [lights in a glTF model](gltf.md#lights). A number multiplies their "
            "strength."},
    {"groom", KEY_AT(object_spec, groom, &key_asset), .form = "keys", .keys = &groom_keys,
     .doc = "[Hair or fur](animation.md#hair-and-fur)."},
    {"particles", .form = "keys", .keys = &particle_keys,
     .doc = "[Rain, snow or dust](animation.md#particles) in a box, instead of a shape."},
    {"terrain", .form = "keys", .keys = &terrain_keys,
     .doc = "A [height field](outdoors.md#terrain), instead of a shape."},
    {"scatter", .form = "keys", .keys = &scatter_keys,
     .doc = "[Scatters instances](outdoors.md#scatter) of the object over a terrain."},
};
const struct keys object_keys = {KEYS("object", object_spec, object_rows)};

static bool read_size(const cJSON *json, struct object_spec *spec, struct error *err)
{
    const cJSON *given = json_get(json, "size");
    bool flat = cJSON_GetArraySize(given) == 2 || spec->body.shape == SHAPE_PLANE;
    double size[3] = {1, 1, !given && spec->body.shape == SHAPE_CAPSULE ? 2 : 1};
    spec->given |= !given ? 0 : FIELD_SIZE | (flat ? FIELD_FLAT_SIZE : 0);
    bool ok =
        json_numbers(json, "size", flat ? 2 : 3, OBJECT_SMALLEST, LIMIT_COORDINATE, size, err);
    spec->body.size = vec3_from_doubles(size);
    return ok;
}

static bool read_placing(const cJSON *json, struct object_spec *spec, struct error *err)
{
    spec->given |= pose_fields(json) | (json_get(json, "scale") ? FIELD_SCALE : 0);
    return read_pose(json, &spec->body.pose, err) && read_size(json, spec, err) &&
           object_check_scale(spec->body.scale, err);
}

// Before the values, so that a key which does not belong is named first.
static bool check_geometry(const cJSON *json, struct error *err)
{
    bool model = json_get(json, "model");
    return json_exclusive(json, "shape model particles terrain", err) &&
           (model || json_get(json, "shape") || json_get(json, "particles") ||
            json_get(json, "terrain") ||
            json_invalid(err,
                         "give one of 'shape', 'model', 'mesh', 'procedural' and 'particles'")) &&
           (model ||
            json_exclusive(json, "shape particles terrain unit up_axis pre_transform", err));
}

static bool read_geometry(const cJSON *json, struct object_spec *spec, struct error *err)
{
    struct body *body = &spec->body;
    const cJSON *particles = json_get(json, "particles");
    if (particles) {
        body->shape = SHAPE_BOX; // It lends them its material.
        return read_particles(particles, &body->particles, err) && read_placing(json, spec, err);
    }
    if (json_get(json, "terrain")) {
        body->shape = SHAPE_PLANE; // It lends the tiles its material.
    }
    return read_placing(json, spec, err) && object_check_size(body, spec, err);
}

bool read_joint_value(const cJSON *joint, double *value, struct error *err)
{
    *value = cJSON_GetNumberValue(joint);
    return fabs(*value) <= LIMIT_COORDINATE ||
           json_expected(joint, joint->string, "a number of radians or metres, from -1e9 to 1e9",
                         err);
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
            return error_fail_in(err, "joints");
        }
    }
    return true;
}

static bool read_state(const cJSON *json, struct object_spec *spec, struct error *err)
{
    bool moves = json_member(json, "velocity") || json_member(json, "angular_velocity_deg");
    spec->given |= (json_member(json, "label") ? FIELD_LABEL : 0) |
                   (json_member(json, "texture") ? FIELD_TEXTURE : 0) |
                   (json_member(json, "keypoints") ? FIELD_KEYPOINTS : 0) |
                   (json_member(json, "surface") ? FIELD_PORTAL : 0) | (moves ? FIELD_MOTION : 0);
    spec->portal_keys = json_get(json, "surface");
    return read_animation(json, spec, err) && read_keypoints(json, spec, err) &&
           read_joints(json, spec, err);
}

static void init_spec(struct object_spec *spec)
{
    static _Thread_local struct object_spec defaults; // Quicker than a walk for each object.
    if (defaults.body.shape != SHAPE_NONE) {
        keys_default(&object_keys, &defaults);
    }
    *spec = defaults;
}

bool read_object(const cJSON *json, struct object_spec *spec, struct error *err)
{
    init_spec(spec);
    bool ok = json_name(json, "name", &spec->name, err) && // First, for the message.
              keys_check(&object_keys, "", json, err) && check_geometry(json, err) &&
              keys_read(&object_keys, json, spec, err) && read_geometry(json, spec, err) &&
              read_state(json, spec, err) && read_portal_over(NULL, spec, err) &&
              read_outdoors(json, spec, err);
    if (!ok && spec->name) {
        error_prefix(err, "object '%.255s'", spec->name);
    }
    return ok;
}

bool read_change(const cJSON *json, struct object_spec *spec, struct error *err)
{
    init_spec(spec);
    const cJSON *member;
    cJSON_ArrayForEach (member, json) {
        const char *key = member->string;
        if (key && !keys_have(&change_keys, key) && keys_have(&object_keys, key)) {
            return json_invalid(err, "'%s' cannot change; remove the object and spawn it anew",
                                key);
        }
    }
    keys_changed(&look_keys, json, &spec->changed_look);
    return keys_parse(&change_keys, json, spec, err) && read_placing(json, spec, err) &&
           read_state(json, spec, err);
}

bool read_body(const cJSON *json, struct body *body, struct error *err)
{
    struct object_spec spec;
    init_spec(&spec);
    bool ok = keys_check(&body_keys, "", json, err) && check_geometry(json, err) &&
              keys_read(&body_keys, json, &spec.body, err) && read_geometry(json, &spec, err);
    *body = spec.body;
    return ok;
}
