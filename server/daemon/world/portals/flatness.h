// Finds the plane of a flat model, and the rectangle around it.
#pragma once
#include "common/model/model.h"

struct flatness {
    struct affine frame; // As in struct portal_row, but to the model's file.
    double fill;         // 0 if the model cannot be a portal.
    bool planar;         // It has no thickness at all.
};

// `to_object` takes the file's frame to the object's, whose +Y is to be up.
bool flatness_measure(const struct model *model, const struct affine *to_object,
                      struct flatness *flatness, struct error *err);

// The frame in the world, for a record's transform and its object's pose.
struct affine flatness_place(const struct flatness *flatness, const struct affine *transform,
                             const struct affine *pose);
