// Writes a baked model piece by piece. Whatever is passed in is copied.
#pragma once
#include "common/model/model.h"

struct builder;

// One mesh as a file or a client gives it. Every array but `positions` and `triangles` may be NULL.
struct builder_mesh {
    uint32_t material;
    size_t vertex_count, triangle_count, morph_count;
    const float *positions, *normals, *uv[MODEL_UV_SETS], *colors;
    const uint16_t *joints;
    const float *weights, *morph_positions, *morph_normals;
    const uint32_t *triangles;
    bool flat;     // Where normals are missing, make them flat rather than smooth between creases.
    bool numbered; // Every vertex is kept at its number. It needs `normals`.
    bool derived;  // From another mesh, which has had the warnings.
};

struct builder *builder_create(void);
void builder_destroy(struct builder *builder);

// White, matt, opaque, two-sided, with no textures and identity texture transforms.
struct model_material builder_default_material(void);

// The same in mid grey (0.5, linear), for meshes that have no colour of their own.
struct model_material builder_grey_material(void);

// Sets model.unit and model.up_axis.
void builder_set_frame(struct builder *builder, double unit, enum model_axis up_axis);

// Adds a line to model.warnings, unless it is there already.
void builder_warn(struct builder *builder, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// Returns room for the image's levels, which the caller fills before its next call on `builder`.
uint8_t *builder_add_image(struct builder *builder, uint32_t width, uint32_t height, bool srgb,
                           bool has_alpha, uint32_t *index);

// The same for linear light in half floats.
uint16_t *builder_add_half_image(struct builder *builder, uint32_t width, uint32_t height,
                                 uint32_t *index);

uint32_t builder_add_material(struct builder *builder, const struct model_material *material);

// The same, but returns the index of an equal material if one was added lately.
uint32_t builder_share_material(struct builder *builder, const struct model_material *material);

// Checks indices, makes missing normals, and finds the bounds. Triangles with a vertex that is not
// finite are dropped; if none is left, `index` is MODEL_NONE, which makes no part.
// Triangles keep their winding, and in small meshes their order.
// Vertices are split at creases, and dropped if unused.
bool builder_add_mesh(struct builder *builder, const struct builder_mesh *mesh, uint32_t *index,
                      struct error *err);

uint32_t builder_add_node(struct builder *builder, uint32_t parent, const struct affine *local);

// A node that is given in parts, which channels can then replace exactly.
uint32_t builder_add_posed_node(struct builder *builder, uint32_t parent, const double position[3],
                                const double quat_xyzw[4], const double scale[3]);

// Links come before all other nodes. The spans of `link` are ignored.
void builder_add_link(struct builder *builder, const char *name, const char *joint_name,
                      uint32_t parent, const struct affine *origin, const struct model_link *link);

void builder_add_light(struct builder *builder, const struct model_light *light);

// Copies a model's images and materials, and returns the index that the first material gets.
uint32_t builder_copy_materials(struct builder *builder, const struct model *from);

// Copies one of its meshes, rigid and with another material, and perhaps without its vertex
// colours.
bool builder_copy_mesh(struct builder *builder, const struct model *from, uint32_t mesh,
                       uint32_t material, bool with_colors, uint32_t *index, struct error *err);

void builder_set_morph_weights(struct builder *builder, uint32_t node, const float *weights,
                               size_t count);

uint32_t builder_add_skin(struct builder *builder, const struct model_joint *joints, size_t count);

// How many joints a skin needs to deform the mesh; 0 if the mesh names none.
size_t builder_joints_needed(const struct builder *builder, uint32_t mesh);

// Adds a channel to the clip that builder_add_clip will close. The spans of `channel` are ignored.
void builder_add_channel(struct builder *builder, const struct model_channel *channel,
                         const float *times, size_t time_count, const float *values);

// It lasts until its last key.
void builder_add_clip(struct builder *builder, const char *name);

// Its keys may lie before 0 and after its end.
void builder_add_timed_clip(struct builder *builder, const char *name, double duration);

// Copies a model's nodes, skins and clips. In a builder that has none, they keep their numbers.
void builder_copy_rig(struct builder *builder, const struct model *model);

// From a bound vertex to the file's frame. The skin, the joint and its node must exist.
struct affine builder_joint_at_rest(const struct builder *builder, uint32_t skin, uint32_t joint);

// A skinned part is placed at rest by the joint that carries most of its weight.
void builder_add_part(struct builder *builder, const char *name, uint32_t mesh, uint32_t node,
                      uint32_t skin);

// Where faces are written twice, back to back, has each show on its own side. It comes after all
// parts, and keeps their number.
bool builder_part_twins(struct builder *builder, struct error *err);

// Returns a model that has passed model_check, for the caller to free(), or NULL.
// Either way the builder is then good only for builder_destroy.
struct model *builder_finish(struct builder *builder, struct error *err);

// Gives the one mesh of a model, which was `numbered`, other vertices in place. The arrays hold
// finite floats, and need not be aligned.
void builder_move_vertices(struct model *model, const void *positions, const void *normals);

// All of the above for a model of one mesh with a grey default material, placed by `transform`.
struct model *builder_single_mesh(const struct builder_mesh *mesh, const struct affine *transform,
                                  struct error *err);
