#include "common/animation/pose.h"

#include <float.h>
#include <string.h>

#include "common/animation/keyframes.h"

struct pose_node {
    bool moved; // Only then are the next three set.
    double position[3], quat_xyzw[4], scale[3];
    size_t first_weight, weight_count; // In pose.weights.
    struct affine placement;           // To the file's frame.
};

struct pose {
    const struct model *model;
    ARRAY(struct pose_node) nodes;
    ARRAY(double) weights;
    ARRAY(struct affine) joints; // From bound vertices to the file's frame, skin after skin.
    ARRAY(size_t) first_joints;  // For each skin.
};

struct pose *pose_create(void)
{
    return memory_zeroed(1, sizeof(struct pose));
}

void pose_destroy(struct pose *pose)
{
    if (!pose) {
        return;
    }
    free(pose->nodes.items);
    free(pose->weights.items);
    free(pose->joints.items);
    free(pose->first_joints.items);
    free(pose);
}

static double *replace_weights(struct pose *pose, struct pose_node *node, size_t count)
{
    node->first_weight = pose->weights.count;
    node->weight_count = count;
    ARRAY_RESIZE(pose->weights, node->first_weight + count);
    return pose->weights.items + node->first_weight;
}

static void start_at_rest(struct pose *pose)
{
    const struct model *model = pose->model;
    const struct model_node *rest = model_items(model, model->nodes);
    ARRAY_RESIZE(pose->nodes, model->nodes.count);
    pose->weights.count = 0;
    for (size_t i = 0; i < model->nodes.count; i++) {
        struct pose_node *node = &pose->nodes.items[i];
        node->moved = false;
        node->weight_count = 0;
        if (rest[i].morph_weights.count > 0) {
            const float *given = model_items(model, rest[i].morph_weights);
            double *weights = replace_weights(pose, node, rest[i].morph_weights.count);
            for (size_t target = 0; target < node->weight_count; target++) {
                weights[target] = given[target];
            }
        }
    }
}

static double *channel_target(struct pose *pose, const struct model_channel *channel)
{
    struct pose_node *node = &pose->nodes.items[channel->node];
    if (channel->path == MODEL_PATH_MORPH) {
        return replace_weights(pose, node, channel->width);
    }
    if (!node->moved) {
        const struct model_node *rest = model_items(pose->model, pose->model->nodes);
        memcpy(node->position, rest[channel->node].position, sizeof node->position);
        memcpy(node->quat_xyzw, rest[channel->node].quat_xyzw, sizeof node->quat_xyzw);
        memcpy(node->scale, rest[channel->node].scale, sizeof node->scale);
        node->moved = true;
    }
    return channel->path == MODEL_PATH_POSITION   ? node->position
           : channel->path == MODEL_PATH_ROTATION ? node->quat_xyzw
                                                  : node->scale;
}

static void play(struct pose *pose, const struct model_clip *clip, bool loop, double time)
{
    if (loop && clip->duration > 0) {
        time = fmod(time, clip->duration);
        time += time < 0 ? clip->duration : 0;
    }
    time = time > 0 ? MIN(time, clip->duration) : 0; // Keys may lie beyond either end.
    const struct model_channel *channels = model_items(pose->model, clip->channels);
    for (size_t i = 0; i < clip->channels.count; i++) {
        keyframes_sample(pose->model, &channels[i], time, channel_target(pose, &channels[i]));
    }
}

// Scales that multiply down a long chain can overflow; such a node collapses instead.
static struct affine finite_or_zero(struct affine a)
{
    struct vec3 sum = vec3_add(vec3_add(affine_column(&a, 0), affine_column(&a, 1)),
                               vec3_add(affine_column(&a, 2), affine_column(&a, 3)));
    return isfinite(sum.x + sum.y + sum.z) ? a : (struct affine){0};
}

static void place_nodes(struct pose *pose)
{
    const struct model_node *rest = model_items(pose->model, pose->model->nodes);
    for (size_t i = 0; i < pose->nodes.count; i++) {
        struct pose_node *node = &pose->nodes.items[i];
        struct affine placement =
            node->moved ? affine_from_parts(vec3_from_doubles(node->position), node->quat_xyzw,
                                            vec3_from_doubles(node->scale))
                        : rest[i].local;
        if (rest[i].parent != MODEL_NONE) {
            placement = affine_multiply(&pose->nodes.items[rest[i].parent].placement, &placement);
        }
        node->placement = finite_or_zero(placement);
    }
}

static void place_joints(struct pose *pose)
{
    const struct model *model = pose->model;
    const struct model_skin *skins = model_items(model, model->skins);
    pose->joints.count = pose->first_joints.count = 0;
    for (size_t skin = 0; skin < model->skins.count; skin++) {
        const struct model_joint *joints = model_items(model, skins[skin].joints);
        ARRAY_PUSH(pose->first_joints, pose->joints.count);
        for (size_t i = 0; i < skins[skin].joints.count; i++) {
            ARRAY_PUSH(pose->joints, affine_multiply(&pose->nodes.items[joints[i].node].placement,
                                                     &joints[i].inverse_bind));
        }
    }
}

void pose_evaluate(struct pose *pose, const struct model *model, const struct playback *playback,
                   double time)
{
    pose->model = model;
    start_at_rest(pose);
    const struct model_clip *clips = model_items(model, model->clips);
    time = playback->offset + playback->speed * time;
    if (playback->clip == POSE_ALL_CLIPS) {
        for (size_t i = 0; i < model->clips.count; i++) {
            play(pose, &clips[i], playback->loop, time);
        }
    } else if (playback->clip < model->clips.count) {
        play(pose, &clips[playback->clip], playback->loop, time);
    }
    place_nodes(pose);
    place_joints(pose);
}

struct affine pose_node_transform(const struct pose *pose, uint32_t node)
{
    return pose->nodes.items[node].placement;
}

static const struct model_part *part_of(const struct model *model, uint32_t part)
{
    return (const struct model_part *)model_items(model, model->parts) + part;
}

static const struct model_mesh *mesh_of(const struct model *model, const struct model_part *part)
{
    return (const struct model_mesh *)model_items(model, model->meshes) + part->mesh;
}

bool pose_part_deforms(const struct model *model, uint32_t part)
{
    const struct model_part *placed = part_of(model, part);
    return placed->skin != MODEL_NONE || mesh_of(model, placed)->morph_count > 0;
}

// A mirrored skeleton would turn its triangles inside out. Moving the mirror from the vertices
// into the part's transform lets it be seen, as it is for any other part.
static double skin_side(const struct model_part *part)
{
    return affine_determinant(&part->transform) < 0 ? -1 : 1;
}

struct affine pose_part_transform(const struct pose *pose, uint32_t part)
{
    const struct model_part *placed = part_of(pose->model, part);
    return placed->skin == MODEL_NONE ? pose->nodes.items[placed->node].placement
                                      : affine_scaling((struct vec3){skin_side(placed), 1, 1});
}

static void morph(const struct pose *pose, const struct model_part *part, struct model_span base,
                  struct model_span offsets, float *out)
{
    size_t floats = 3 * base.count;
    memcpy(out, model_items(pose->model, base), floats * sizeof *out);
    const struct pose_node *node = &pose->nodes.items[part->node];
    size_t targets = MIN(node->weight_count, offsets.count / base.count);
    const float *offset = model_items(pose->model, offsets);
    for (size_t target = 0; target < targets; target++, offset += floats) {
        float weight = (float)pose->weights.items[node->first_weight + target];
        if (weight != 0) {
            for (size_t i = 0; i < floats; i++) {
                out[i] += weight * offset[i];
            }
        }
    }
}

static struct affine blend_joints(const struct affine *joints, const uint16_t *numbers,
                                  const float *weights)
{
    struct affine blend = {0};
    for (size_t i = 0; i < 4; i++) {
        if (weights[i] == 0) {
            continue;
        }
        for (size_t row = 0; row < 3; row++) {
            for (size_t column = 0; column < 4; column++) {
                blend.m[row][column] += weights[i] * joints[numbers[i]].m[row][column];
            }
        }
    }
    return blend;
}

static float finite_float(double value)
{
    return fabs(value) <= FLT_MAX ? (float)value : 0;
}

void pose_deform(const struct pose *pose, uint32_t part, float *positions, float *normals)
{
    const struct model *model = pose->model;
    const struct model_part *placed = part_of(model, part);
    const struct model_mesh *mesh = mesh_of(model, placed);
    morph(pose, placed, mesh->positions, mesh->morph_positions, positions);
    morph(pose, placed, mesh->normals, mesh->morph_normals, normals);

    const uint16_t *numbers = model_items(model, mesh->joints);
    const float *weights = model_items(model, mesh->weights);
    const float *rest_normals = model_items(model, mesh->normals);
    const struct affine *joints = placed->skin == MODEL_NONE
                                      ? NULL
                                      : pose->joints.items + pose->first_joints.items[placed->skin];
    double side = joints ? skin_side(placed) : 1;
    for (size_t i = 0; i < mesh->positions.count; i++, positions += 3, normals += 3) {
        struct vec3 position = vec3_from_floats(positions), normal = vec3_from_floats(normals);
        if (joints) {
            struct affine blend = blend_joints(joints, &numbers[4 * i], &weights[4 * i]);
            struct affine turn = affine_for_normals(&blend);
            position = affine_point(&blend, position);
            normal = affine_direction(&turn, normal);
        }
        double length = vec3_length(normal);
        normal = isnormal(length) ? vec3_scale(normal, 1 / length)
                                  : vec3_from_floats(&rest_normals[3 * i]);
        positions[0] = finite_float(side * position.x);
        positions[1] = finite_float(position.y);
        positions[2] = finite_float(position.z);
        normals[0] = (float)(side * normal.x);
        normals[1] = (float)normal.y;
        normals[2] = (float)normal.z;
    }
}
