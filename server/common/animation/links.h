// Where a robot's links are for given joint values. No GL.
#pragma once
#include "common/model/model.h"

// Joint values travel in snapshots as a chain of these.
enum { JOINT_ROW_VALUES = 15 };
struct joint_row {
    uint64_t next; // A row's index, from 1; 0 at the end.
    double values[JOINT_ROW_VALUES];
};

// MODEL_NONE if it has no such link.
uint32_t links_find(const struct model *model, const char *name);

// The values that a robot's joints start with: 0, or a mimic joint's offset.
void links_start(const struct model *model, double *values);

// `values` has one number for each link, and `frames` gets its pose in the file's frame.
void links_place(const struct model *model, const double *values, struct affine *frames);

// From a part's mesh to the file's frame.
struct affine links_part_transform(const struct model *model, const struct affine *frames,
                                   uint32_t part);
