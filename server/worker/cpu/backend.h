// The back end that needs no driver. It reads meshes and textures where they lie.
#pragma once
#include "worker/frame/evaluator.h"
#include "worker/plan/backend.h"

// With `exhaustive` it culls nothing.
struct backend *cpu_backend_open(struct evaluator *evaluator, bool exhaustive);
