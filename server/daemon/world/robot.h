// The joints of an object whose model has links.
#pragma once
#include "common/animation/links.h"
#include "daemon/world/world.h"

struct robot {
    struct box bounds;  // In the file's frame, as it is posed.
    uint64_t first_row; // Of the world's joints, from 1.
    double values[];    // One for each link.
};

// 0 if the model has no links.
size_t robot_bytes(const struct model *model);

// Finds the link of each named joint.
bool robot_fit(const struct model *model, struct joint_change *changes, size_t count,
               struct error *err);

bool robot_check_link(const struct model *model, const char *link, struct error *err);

// A link's pose in the world. It takes its position from the object's scale, and stays rigid.
struct affine robot_link_pose(const struct record *record, const struct affine *frame);

// Every link's pose in the file's frame, for the caller to free().
struct affine *robot_link_frames(const struct object *object);
