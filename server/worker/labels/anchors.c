#include "worker/labels/anchors.h"

// The model with its joints as they start and no clip playing, which is how keypoints are given.
static struct rest_part *find_rest(const struct model *model)
{
    struct rest_part *rest = memory_zeroed(model->parts.count, sizeof *rest);
    const struct model_part *parts = model_items(model, model->parts);
    const struct model_mesh *meshes = model_items(model, model->meshes);
    double *values = memory_zeroed(model->links.count, sizeof *values);
    struct affine *links = memory_zeroed(model->links.count, sizeof *links);
    links_start(model, values);
    links_place(model, values, links);
    struct pose *pose = pose_create();
    pose_evaluate(pose, model, &(struct playback){.clip = POSE_REST}, 0);
    for (uint32_t i = 0; i < model->parts.count; i++) {
        rest[i].transform = model_is_robot(model) ? links_part_transform(model, links, i)
                                                  : pose_part_transform(pose, i);
        if (pose_part_deforms(model, i)) {
            rest[i].vertex_count = meshes[parts[i].mesh].positions.count;
            size_t floats = 3 * rest[i].vertex_count;
            float *normals = memory_resize(NULL, floats, sizeof *normals);
            rest[i].positions = memory_resize(NULL, floats, sizeof *normals);
            pose_deform(pose, i, rest[i].positions, normals);
            free(normals);
        }
    }
    pose_destroy(pose);
    free(values);
    free(links);
    return rest;
}

// Returns the part, or MODEL_NONE if all have collapsed. Where two touch, the later one wins.
static uint32_t find_nearest(const struct instance *instances, struct vec3 point,
                             struct mesh_nearest *nearest)
{
    struct loaded_model *loaded = instances->model;
    uint32_t found = MODEL_NONE;
    *nearest = (struct mesh_nearest){.distance = INFINITY};
    for (uint32_t i = (uint32_t)loaded->model->parts.count; i-- > 0;) {
        struct rest_part *rest = &loaded->rest[i];
        struct mesh *mesh = instances[i].mesh;
        struct mesh_tree *tree = rest->positions ? &rest->tree : &mesh->tree;
        struct mesh_nearest own = {.distance = nearest->distance - 1e-6 * vec3_length(point)};
        if (!isnormal(affine_determinant(&rest->transform)) ||
            (!rest->positions &&
             box_distance(box_transformed(mesh_bounds(mesh, 0), &rest->transform), point) >=
                 own.distance)) {
            continue;
        }
        if (tree->bvh.nodes.count == 0) {
            mesh_tree_build(tree, rest->positions ? rest->positions : mesh->shape.positions,
                            mesh->shape.triangles, mesh->shape.triangle_count);
        }
        if (mesh_tree_nearest(tree, &rest->transform, point, &own)) {
            *nearest = own;
            found = i;
        }
    }
    return found;
}

// Orthonormal, with its origin at the point of the triangle.
static struct affine tangent_frame(const float *positions, const uint32_t *triangles,
                                   const struct mesh_nearest *at)
{
    struct vec3 corners[3], origin = {0};
    for (size_t i = 0; i < 3; i++) {
        corners[i] =
            vec3_from_floats(&positions[3 * (size_t)triangles[3 * (size_t)at->triangle + i]]);
        origin = vec3_add(origin, vec3_scale(corners[i], at->barycentrics[i]));
    }
    struct vec3 tangent = vec3_unit(vec3_sub(corners[1], corners[0]));
    struct vec3 normal = vec3_unit(vec3_cross(tangent, vec3_sub(corners[2], corners[0])));
    struct affine frame;
    affine_set_column(&frame, 0, tangent);
    affine_set_column(&frame, 1, vec3_cross(normal, tangent));
    affine_set_column(&frame, 2, normal);
    affine_set_column(&frame, 3, origin);
    return frame;
}

static struct anchor on_link(const struct frame *frame, const struct record *record,
                             const struct keypoint *keypoint)
{
    struct affine *links = snapshot_link_frames(frame->arena, frame->snapshot, record);
    struct anchor anchor = {affine_multiply(&record->transform, &links[keypoint->link - 1]),
                            keypoint->point};
    free(links);
    return anchor;
}

struct anchor anchors_place(const struct frame *frame, const struct keypoint *keypoint)
{
    const struct instance *instances =
        &frame->instances.items[frame->first_of_slot.items[keypoint->slot]];
    const struct record *record = instances->record;
    struct loaded_model *loaded = instances->model;
    if (keypoint->link > 0) {
        return on_link(frame, record, keypoint);
    }
    struct affine scaling = affine_scaling(record->scale);
    struct anchor fixed = {affine_multiply(&record->pose, &scaling), keypoint->point};
    if (!record->joints &&
        (record->playback.clip == POSE_REST || loaded->model->clips.count == 0)) {
        return fixed;
    }
    loaded->rest = loaded->rest ? loaded->rest : find_rest(loaded->model);

    // The two share their origin, which in map coordinates would only cost precision.
    struct affine to_file = affine_inverse(&record->transform);
    struct vec3 point = affine_direction(&to_file, affine_direction(&fixed.to_world, fixed.point));
    struct mesh_nearest nearest;
    uint32_t part = find_nearest(instances, point, &nearest);
    if (part == MODEL_NONE) {
        return fixed;
    }
    const struct rest_part *rest = &loaded->rest[part];
    struct affine to_mesh = affine_inverse(&rest->transform);
    point = affine_point(&to_mesh, point);
    if (rest->positions) {
        const struct mesh_shape *shape = &instances[part].mesh->shape;
        struct affine before = tangent_frame(rest->positions, shape->triangles, &nearest);
        struct affine now = tangent_frame(shape->positions, shape->triangles, &nearest);
        struct affine from_before = affine_inverse(&before);
        point = affine_point(&now, affine_point(&from_before, point));
    }
    return (struct anchor){instances[part].to_world, point};
}
