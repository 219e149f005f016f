// What an object is, and how that becomes the record that workers draw.
#pragma once
#include "common/scene/snapshot.h"
#include "core/base/members.h"
#include "daemon/assets/store.h"
#include "daemon/world/portals/portal_spec.h"

#define OBJECT_SMALLEST 1e-9 // Of a size or a scale.

enum sides { SIDES_DEFAULT, SIDES_ONE, SIDES_TWO };

enum unit { UNIT_DECLARED, UNIT_MM, UNIT_CM, UNIT_M };
#define UNIT_NAMES "mm cm m"

struct particles {
    struct emitter emitter; // Its count is 0 for a body that is not one.
    int type;               // A place among the choices of its key.
    bool labelled;
    float color[3], opacity; // Unless the object gives its own.
};

// Geometry, placed.
struct body {
    enum shape shape;       // SHAPE_NONE for a model.
    struct asset_ref model; // A shape has an asset too, and so do particles.
    struct vec3 size;       // Of a shape. A plane's z is 1.
    enum unit unit;
    int up_axis;                 // enum model_axis; -1 for what the model declares.
    struct affine pre_transform; // From the upright model, in metres. All 0 for none.
    struct particles particles;
    struct affine pose;
    struct vec3 scale;
};

static inline bool body_has_pre_transform(const struct body *body)
{
    return affine_determinant(&body->pre_transform) != 0;
}

struct look {
    bool visible, see_through;
    enum sides sides;
    struct material_override override;
    struct asset_ref texture;
    struct playback playback;
    struct motion motion;
};

// What a spec gives, of the things that take more than copying a member of its look.
enum object_field {
    FIELD_POSITION = 1 << 0,
    FIELD_ROTATION = 1 << 1,
    FIELD_SCALE = 1 << 2,
    FIELD_SIZE = 1 << 3,
    FIELD_FLAT_SIZE = 1 << 4, // With FIELD_SIZE: it had two numbers.
    FIELD_LABEL = 1 << 5,
    FIELD_TEXTURE = 1 << 6,
    FIELD_MOTION = 1 << 7,
    FIELD_KEYPOINTS = 1 << 8,
    FIELD_PORTAL = 1 << 9,
};

struct joint_change {
    const char *name;
    double value;
    uint32_t link; // Found by robot_fit.
};

// A new object, or the `given` fields of a change to one. The text is borrowed.
struct object_spec {
    const char *name, *label;
    const char *clip_name; // Stands for look.playback.clip until object_fit.
    unsigned given;        // enum object_field.
    struct body body;
    struct look look;
    struct members changed_look; // In a change.
    struct asset_ref groom;
    double own_lights; // Multiplies those of its model; 0 leaves them off.
    struct keypoint *keypoints;
    const char **keypoint_links; // For each: the name that object_fit finds its link by, or NULL.
    uint32_t keypoint_count;
    ARRAY(struct joint_change) joints;
    const void *portal_keys; // Its JSON, which is read once the portal that it changes is known.
    struct portal_spec *portal;
    const void *terrain_keys; // Its JSON, which names attachments.
    struct terrain *terrain;
    struct scatter *scatter;
    struct saved_object *saved; // NULL unless it is of a saved world.
};

// A new object that is a hidden unit box until it is changed. The text is borrowed.
struct blank {
    const char *name, *label;
};

// Frees what it points to, but for the text and the JSON.
void object_spec_finish(struct object_spec *spec);

#define ANNOTATION_NONE UINT32_MAX

struct stand_in {
    struct body body; // Placed relative to its object's pose.
    uint32_t slot;
};

struct object {
    char *name, *label;
    uint32_t id, slot, label_place;
    struct body body;
    struct look look;
    double own_lights;
    struct asset *groom; // Or NULL.
    uint32_t groom_slot;
    float groom_stretch; // That of the capsule which the hair was grown on.

    uint32_t annotation;        // 0xRRGGBB, or ANNOTATION_NONE.
    uint32_t *part_annotations; // NULL, or for each mesh its own colour or ANNOTATION_NONE.
    struct stand_in *stand_in;
    struct portal_spec *portal; // Or NULL, as are the next three.
    struct robot *robot;
    struct terrain *terrain;
    struct scatter *scatter;
    uint32_t first_proxy, proxy_count;
    uint32_t *keypoint_rows, keypoint_count;
    uint64_t last_step; // That named it.
    UT_hash_handle hh;
};

static inline uint32_t body_meshes(const struct body *body)
{
    return (uint32_t)body->model.asset->model->parts.count;
}

// Fills in the record's transform and stretch.
void body_place(const struct body *body, struct record *record);

// The same for all of an object, be it a terrain or a scatter.
struct box object_bounds(const struct object *object);

// Refuses the keys that a terrain, or else a scatter, has no use for.
bool object_check_outdoors(const struct object_spec *spec, bool terrain, struct error *err);

bool object_check_size(const struct body *body, const struct object_spec *spec, struct error *err);

bool object_check_scale(struct vec3 scale, struct error *err);

// That the model can take a texture.
bool object_check_uv(const struct model *model, struct error *err);

// Checks that `spec` suits the body that it is for, and finds its clip, joints and links there.
bool object_fit(const struct body *body, struct object_spec *spec, struct error *err);

// Takes every given field but the label, the texture, the keypoints, the joints and the portal.
void object_change(struct object *object, const struct object_spec *change);

enum object_aspect { ASPECT_BODY, ASPECT_STAND_IN, ASPECT_GROOM };

// Fills in all of one of the object's records but its models.
void object_describe(const struct object *object, enum object_aspect aspect, struct record *record);
