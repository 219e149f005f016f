// Where a model's parts are at a moment of a clip, and the shape of those that deform. No GL.
#pragma once
#include "common/model/model.h"

#define POSE_REST UINT32_MAX
#define POSE_ALL_CLIPS (UINT32_MAX - 1)

struct playback {
    uint32_t clip; // An index, POSE_REST or POSE_ALL_CLIPS.
    bool loop;
    double speed, offset;
};

struct pose;

// It keeps its buffers from one evaluation to the next.
struct pose *pose_create(void);
void pose_destroy(struct pose *pose);

// Samples at playback->offset + playback->speed * time. `model` must outlive the use of the pose.
void pose_evaluate(struct pose *pose, const struct model *model, const struct playback *playback,
                   double time);

// From the node to the file's frame.
struct affine pose_node_transform(const struct pose *pose, uint32_t node);

// The part's vertices are skinned or morphed. Needs no pose.
bool pose_part_deforms(const struct model *model, uint32_t part);

// From the part's vertices (after pose_deform, if it deforms) to the file's frame.
struct affine pose_part_transform(const struct pose *pose, uint32_t part);

// Writes three floats for each vertex of the part's mesh into each array. All are finite.
void pose_deform(const struct pose *pose, uint32_t part, float *positions, float *normals);
