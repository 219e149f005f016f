#include "daemon/world/portals/flatness.h"

#include "common/animation/pose.h"
#include "core/base/box.h"

#define FLAT_SHARE 1e-4

struct tally {
    struct vec3
        normal; // The sum of the triangles', turned to agree. Its length is twice their area.
    struct box bounds;
};

static struct tally tally_model(const struct model *model, const struct affine *to_frame)
{
    const struct model_part *parts = model_items(model, model->parts);
    struct tally tally = {.bounds = box_empty};
    for (const struct model_part *part = parts; part < parts + model->parts.count; part++) {
        const struct model_mesh *mesh =
            (const struct model_mesh *)model_items(model, model->meshes) + part->mesh;
        const float *positions = model_items(model, mesh->positions);
        const uint32_t *corners = model_items(model, mesh->triangles);
        struct affine transform = affine_multiply(to_frame, &part->transform);
        double side = affine_determinant(&transform) < 0 ? -1 : 1;
        for (size_t triangle = 0; triangle < mesh->triangles.count; triangle++) {
            struct vec3 p[3];
            for (int i = 0; i < 3; i++) {
                p[i] =
                    affine_point(&transform, vec3_from_floats(&positions[3 * (size_t)*corners++]));
                tally.bounds = box_union(tally.bounds, (struct box){p[i], p[i]});
            }
            struct vec3 normal =
                vec3_scale(vec3_cross(vec3_sub(p[1], p[0]), vec3_sub(p[2], p[0])), side);
            tally.normal = vec3_add(
                tally.normal, vec3_scale(normal, vec3_dot(normal, tally.normal) < 0 ? -1 : 1));
        }
    }
    return tally;
}

static bool is_rigid(const struct model *model)
{
    bool rigid = model->clips.count == 0;
    for (uint32_t part = 0; part < model->parts.count; part++) {
        rigid &= !pose_part_deforms(model, part);
    }
    return rigid;
}

static struct vec3 towards_front(struct vec3 normal, struct vec3 z)
{
    return vec3_scale(normal, vec3_dot(normal, z) < -1e-6 ? -1 : 1);
}

bool flatness_measure(const struct model *model, const struct affine *to_object,
                      struct flatness *flatness, struct error *err)
{
    *flatness = (struct flatness){0};
    if (!is_rigid(model)) {
        return error_fail(err, ERROR_INVALID_SURFACE_MESH, "an animated model cannot be a surface");
    }
    struct vec3 sum = tally_model(model, to_object).normal;
    if (!(vec3_length(sum) > 0)) {
        return error_fail(err, ERROR_INVALID_SURFACE_MESH, "a surface's mesh must have an area");
    }
    struct vec3 normal = towards_front(vec3_unit(sum), (struct vec3){0, 0, 1});
    struct vec3 up = fabs(normal.y) < 0.99 ? (struct vec3){0, 1, 0} : (struct vec3){0, 0, 1};
    struct affine axes = {0};
    affine_set_column(&axes, 0, vec3_unit(vec3_cross(up, normal)));
    affine_set_column(&axes, 1, vec3_cross(normal, affine_column(&axes, 0)));
    affine_set_column(&axes, 2, normal);
    struct affine unturn = affine_inverse(&axes), to_axes = affine_multiply(&unturn, to_object);
    struct box bounds = tally_model(model, &to_axes).bounds;
    struct vec3 half = box_half(bounds);
    if (half.z > FLAT_SHARE * MAX(half.x, half.y)) {
        return error_fail(err, ERROR_INVALID_SURFACE_MESH,
                          "a surface's mesh must be flat, such as the shape 'plane', but this one "
                          "is %.3g m thick",
                          2 * half.z);
    }
    struct affine rectangle = affine_scaling((struct vec3){half.x, half.y, 1}),
                  to_file = affine_inverse(&to_axes);
    affine_set_column(&rectangle, 3, box_centre(bounds));
    *flatness = (struct flatness){affine_multiply(&to_file, &rectangle),
                                  fmin(vec3_length(sum) / (8 * half.x * half.y), 1), half.z == 0};
    return true;
}

struct affine flatness_place(const struct flatness *flatness, const struct affine *transform,
                             const struct affine *pose)
{
    struct affine frame = affine_multiply(transform, &flatness->frame);
    struct vec3 normal = vec3_unit(vec3_cross(affine_column(&frame, 0), affine_column(&frame, 1)));
    normal = vec3_scale(normal, vec3_dot(normal, affine_column(&frame, 2)) < 0 ? -1 : 1);
    affine_set_column(&frame, 2, towards_front(normal, affine_column(pose, 2)));
    return frame;
}
