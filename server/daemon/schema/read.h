// The tables of keys in read/, and the readers that add the rules between keys. Safe on any
// thread. Assets are not looked up.
#pragma once
#include "common/scene/job.h"
#include "daemon/groom/groom.h"
#include "daemon/procedural/pbr_material.h"
#include "daemon/procedural/procedural.h"
#include "daemon/schedule/tiers.h"
#include "daemon/schema/attachments.h"
#include "daemon/schema/types.h"
#include "daemon/world/revisions/state.h"

// Of keys that `noise` and `flaws` share.
#define DOC_SHOT                                                                                   \
    "The standard deviation of shot noise for a white pixel, in linear light. It is proportional " \
    "to the square root of the pixel's brightness."
#define DOC_READ "The standard deviation of read noise, in linear light."
#define DOC_VIGNETTING "The fraction of light that is lost in the image's corners."

// pose.c: the keys that place an object, a camera or a reflector.
#define ROTATION_KEYS "quat_xyzw quat_wxyz rpy_deg"

// A whole row, for a member that is a struct affine. It is written as "pose".
#define KEY_POSE(tag, member) KEY_AT(tag, member, &key_pose), .keys = &pose_keys
extern const struct keys pose_keys;
extern const struct key_type key_pose;

// What is not given is the identity's.
bool read_pose(const cJSON *json, struct affine *pose, struct error *err);

// FIELD_POSITION and FIELD_ROTATION, as far as they are given.
unsigned pose_fields(const cJSON *json);

// Checks that a matrix, given row by row, is a pose.
bool read_rigid(const double m[16], struct affine *pose, struct error *err);

// A point or a direction. `out` stays as it is if the key is absent.
bool read_vector(const cJSON *json, const char *key, struct vec3 *out, struct error *err);

// Turns -0 into 0, as our JSON does, so that a pose is the same bits after it has been saved.
void read_plain_zeros(struct affine *pose);

// lens.c: a camera's size, lens and intrinsics.
extern const struct keys optics_keys; // With a camera's pose, which the caller reads.

// The camera has its defaults.
bool read_lens(const cJSON *json, struct mounted_camera *mounted, struct error *err);

// camera.c: a camera from its keys; see docs/cameras.md.
extern const struct keys camera_keys;

bool read_camera(const cJSON *json, struct mounted_camera *mounted, struct error *err);

// The same, or the name of one of the state's cameras; it is then placed in that state.
bool read_placed_camera(const cJSON *json, const struct state *state,
                        struct mounted_camera *mounted, struct placed_camera *placed,
                        struct error *err);

// look.c: the keys of an object that leave its geometry and place alone.
extern const struct keys look_keys, keypoint_keys;

// The rules of those two. The caller finishes the spec.
bool read_animation(const cJSON *json, struct object_spec *spec, struct error *err);
bool read_keypoints(const cJSON *json, struct object_spec *spec, struct error *err);

// particles.c: an emitter from its keys.
extern const struct keys particle_keys;

bool read_particles(const cJSON *json, struct particles *particles, struct error *err);

// procedural.c: what is made from a seed, and a material from its maps.

struct material_spec {
    struct asset_ref images[PBR_MAPS];
    int green_is_down;
};

extern const struct keys procedural_keys, material_map_keys;
extern const struct keys texture_keys; // Either of those, which clients turn into a model.

bool read_procedural(const cJSON *json, struct procedural *wanted, struct error *err);

// groom.c: hair from its keys.
#define GROOM_WIDEST 1e3

extern const struct keys groom_keys;

// Given strands, or nothing. They lie in the frame, so they may not be aligned.
struct groom_arrays {
    struct bytes points, widths;
};

// Fills a zeroed groom and zeroed arrays.
bool read_groom(const struct wire_frame *frame, const cJSON *json, struct groom *groom,
                struct groom_arrays *arrays, struct error *err);

// portal.c: the keys of portals, and of the world's settings for them.
extern const struct keys portal_keys, portal_settings_keys;

// Makes spec->portal from the spec's keys for it, if it has any, laid over `base` or the defaults.
bool read_portal_over(const struct portal_spec *base, struct object_spec *spec, struct error *err);

// outdoors.c: the keys of terrains and scatters; see docs/outdoors.md.
extern const struct keys terrain_keys, layer_keys, scatter_keys;

// Makes spec->terrain or spec->scatter if the object has that key. The rest of it has been read.
bool read_outdoors(const cJSON *object, struct object_spec *spec, struct error *err);

// Finds a terrain's arrays among the frame's attachments.
bool read_terrain_arrays(const struct wire_frame *frame, struct object_spec *spec,
                         struct error *err);

// An attached array of `dtype` with two sides. `shape` is what it must be, or 0 where any will do,
// and is then set.
bool read_array(const struct wire_frame *frame, const cJSON *json, const char *key,
                const char *dtype, size_t value_bytes, double shape[2], struct bytes *bytes,
                struct error *err);

// object.c: objects from their keys.
extern const struct keys object_keys, change_keys, body_keys;

// The caller finishes the spec even after a failure, here and in the next.
bool read_object(const cJSON *json, struct object_spec *spec, struct error *err);

// The keys that `update` takes. The name is left unset.
bool read_change(const cJSON *json, struct object_spec *spec, struct error *err);

// Geometry and placing alone.
bool read_body(const cJSON *json, struct body *body, struct error *err);

// A member of `joints`.
bool read_joint_value(const cJSON *joint, double *value, struct error *err);

// classic.c: the classic shading model.
extern const struct keys classic_keys, classic_material_keys;

// Reads the key "classic" of `json` into a zeroed scene.
bool read_classic(const cJSON *json, struct scene *scene, struct error *err);

// lights.c: a world's lights and background from their keys.
extern const struct keys light_kinds, photo_keys;

// Reads the key "lights" of `json` into a zeroed scene.
bool read_lights(const cJSON *json, struct scene *scene, struct error *err);

// As a key's type reads. `whole` is a zeroed scene.
bool read_background(const struct key *key, const cJSON *value, void *whole, struct error *err);

// reflectors.c: the keys of planar reflectors.
extern const struct keys reflector_keys;

// Reads the list that is `which` of REFLECTOR_LIST_NAMES.
bool read_reflectors(const cJSON *json, int which, struct scene *scene, struct error *err);

// quality.c: effects from their keys.
// Begins a row, for a member that is a struct quality_change.
#define KEY_QUALITY(tag, member) KEY_AT(tag, member, &key_quality), KEY_PRESET_OR_EFFECTS
#define KEY_PRESET_OR_EFFECTS \
    .form = "choice | keys", .choices = QUALITY_PRESET_NAMES, .keys = &quality_keys
extern const struct keys quality_keys;
extern const struct key_type key_quality;

// Reads the key "quality" of `json`. If it is absent, the change is none.
bool read_quality(const cJSON *json, struct quality_change *change, struct error *err);

// saved.c: a scene's key `saved`; see docs/protocol/saving.md.
extern const struct keys saved_world_keys; // All but its `objects`.

// The scene's objects have been read. Gives each its `saved`.
bool read_saved(const cJSON *json, struct scene *scene, struct error *err);

// Finds a saved scatter's arrays among the frame's attachments, and checks their values.
bool read_saved_arrays(const struct wire_frame *frame, const struct object_spec *spec,
                       const struct terrain *under, struct error *err);

// scene.c: a scene from its keys; see docs/scenes.md.
enum { SCENE_FORMAT = 1 };

extern const struct keys scene_keys, settings_keys;

// These fill a zeroed scene, which scene_finish ends whether or not they succeed.
bool read_scene(const cJSON *json, struct scene *scene, struct error *err);
bool read_settings(const cJSON *json, struct scene *scene, struct error *err);

void scene_finish(struct scene *scene);

// noise.c: sensor noise from its keys.
extern const struct keys noise_keys;

// Reads the key "noise" of `params`. Whatever is not given takes its default.
bool read_noise(const cJSON *params, struct noise *noise, struct error *err);

// format.c: what a capture or a stream wants: its passes, how they travel, and its other options.
// The first is only checked by its table: its handler reads each key.
extern const struct keys capture_keys, stream_keys, score_keys;

struct stream_options {
    struct quality_change quality;
    double fps;
    bool adaptive, on_change;
    int window;
    struct tier_inputs inputs;
};

bool read_format(const cJSON *json, struct output_format *format, struct error *err);

// budget.c: the keys of the server's budget, and of the profiles that it and portals have for each
// tier.
extern const struct keys budget_keys, portal_profiles_keys;

// Lays the keys over `settings`. The pool may have up to `ceiling` bytes.
bool read_budget(const cJSON *json, size_t ceiling, struct tier_settings *settings,
                 struct error *err);
