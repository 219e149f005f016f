// Small models for the tests of poses and grooms.
#pragma once
#include "common/animation/pose.h"
#include "common/model/builder.h"
#include "unit.h"

#define assert_near(actual, expected, margin) \
    assert_true(fabs((double)(actual) - (expected)) <= (margin))

#define assert_at(point, x, y, z) \
    assert_near(vec3_length(vec3_sub(point, (struct vec3){x, y, z})), 0, 1e-5)

// One triangle that faces +Z.
static inline struct builder_mesh rig_triangle(void)
{
    static const float positions[] = {0, 0, 0, 1, 0, 0, 0, 1, 0};
    static const uint32_t corners[] = {0, 1, 2};
    return (struct builder_mesh){
        .vertex_count = 3, .triangle_count = 1, .positions = positions, .triangles = corners};
}

static inline uint32_t rig_node(struct builder *builder, uint32_t parent, struct vec3 position,
                                struct vec3 scale)
{
    struct affine local = affine_from_parts(position, (double[]){0, 0, 0, 1}, scale);
    return builder_add_node(builder, parent, &local);
}

// Two keys, at 0 and 2 seconds.
static inline void rig_channel(struct builder *builder, uint32_t node, enum model_path path,
                               enum model_curve curve, const float *values)
{
    uint32_t width = path == MODEL_PATH_MORPH ? 1 : path == MODEL_PATH_ROTATION ? 4 : 3;
    struct model_channel channel = {.node = node, .path = path, .curve = curve, .width = width};
    builder_add_channel(builder, &channel, (float[]){0, 2}, 2, values);
}

static inline void rig_part(struct builder *builder, struct builder_mesh mesh, uint32_t node,
                            uint32_t skin)
{
    struct error err;
    uint32_t index;
    assert_true(builder_add_mesh(builder, &mesh, &index, &err));
    builder_add_part(builder, "", index, node, skin);
}

static inline struct model *rig_finish(struct builder *builder)
{
    struct error err;
    struct model_material material = builder_default_material();
    builder_add_material(builder, &material);
    struct model *model = builder_finish(builder, &err);
    builder_destroy(builder);
    assert_non_null(model);
    return model;
}

// A part in the file's frame.
struct posed {
    const struct model_mesh *mesh;
    struct vec3 *positions, *normals;
    bool mirrored;
};

static inline struct posed rig_pose(const struct model *model, uint32_t part,
                                    struct playback playback, double time)
{
    const struct model_part *parts = model_items(model, model->parts);
    const struct model_mesh *meshes = model_items(model, model->meshes);
    struct posed posed = {.mesh = &meshes[parts[part].mesh]};
    size_t count = posed.mesh->positions.count;
    float *floats = memory_zeroed(6 * count, sizeof *floats);
    struct pose *pose = pose_create();
    pose_evaluate(pose, model, &playback, time);
    pose_deform(pose, part, floats, floats + 3 * count);
    struct affine transform = pose_part_transform(pose, part);
    struct affine turn = affine_for_normals(&transform);
    posed.mirrored = affine_determinant(&transform) < 0;
    posed.positions = memory_zeroed(2 * count, sizeof(struct vec3));
    posed.normals = posed.positions + count; // Freed with them.
    for (size_t i = 0; i < count; i++) {
        posed.positions[i] = affine_point(&transform, vec3_from_floats(&floats[3 * i]));
        posed.normals[i] =
            vec3_unit(affine_direction(&turn, vec3_from_floats(&floats[3 * (count + i)])));
    }
    pose_destroy(pose);
    free(floats);
    return posed;
}
