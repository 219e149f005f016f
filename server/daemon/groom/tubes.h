// Strands to a mesh of closed three-sided tubes.
#pragma once
#include "common/model/builder.h"
#include "daemon/groom/groom.h"

struct groom_strand {
    const struct vec3 *points; // In the object's frame, root first.
    const float *widths;       // Or NULL, for the groom's taper.
    struct vec3 scalp;         // The unit normal at the root, or zero.
    double roll;               // Radians about its own axis.
    struct affine to_mesh;
    bool skinned; // For all strands of a mesh, or for none.
    uint16_t joints[4];
    float weights[4];
};

// Zero is empty.
struct groom_tubes {
    ARRAY(float) positions, normals, weights;
    ARRAY(uint16_t) joints;
    ARRAY(uint32_t) triangles;
};

void groom_tubes_add(struct groom_tubes *tubes, const struct groom *groom,
                     const struct groom_strand *strand);

// Makes a part with material 0 of the tubes, if there are any, and frees them.
bool groom_tubes_flush(struct groom_tubes *tubes, struct builder *builder, uint32_t node,
                       uint32_t skin, struct error *err);
