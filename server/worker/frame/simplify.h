// Levels of detail, for captures that ask for them. Each is made when it is first wanted.
#pragma once
#include "worker/frame/mesh.h"

// The coarsest version of a model's mesh that is within `error` of it, in its own units. That may
// be the mesh itself.
struct mesh *simplify_mesh(struct mesh *mesh, double error);
