// A simulator's step: many poses, joint values and the time, as one edit.
#pragma once
#include "daemon/world/bulk.h"

struct robot_change {
    const char *name;
    struct object *object;
    struct joint_change *joints;
    size_t count;
};

// All of it is borrowed. step_fit fills in the objects, and the joints' links.
struct step {
    size_t count;
    const char *const *names;
    struct object **objects;
    const struct affine *poses;
    struct robot_change *robots;
    size_t robot_count;
    struct bulk *bulk; // Or NULL. It comes first, and the rest names only objects that were there.
    double time;       // NaN leaves it as it is.
};

// Checks the step against the world, and adds the memory that it may take to `bytes`.
bool step_fit(struct world *world, struct step *step, size_t *bytes, struct error *err);

// Nothing may have changed the world since step_fit. An empty step makes no revision.
void step_apply(struct world *world, const struct step *step);
