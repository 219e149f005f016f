// The built-in shapes, as models one unit across. The capsule is two long.
#pragma once
#include "common/model/model.h"

enum shape { SHAPE_BOX, SHAPE_SPHERE, SHAPE_CYLINDER, SHAPE_CAPSULE, SHAPE_PLANE, SHAPE_NONE };
#define SHAPE_NAMES "box sphere cylinder capsule plane"

// For the caller to free().
struct model *shape_bake(enum shape shape);

// The same, with each end of a capsule moved this far out.
struct model *shape_bake_stretched(enum shape shape, double stretch);
