// Gives the shaders a view's light, in the camera's frame.
#pragma once
#include "worker/gl/driver/api.h"
#include "worker/gl/programs.h"
#include "worker/plan/uniforms.h"

// Fills the uniform buffer that is bound, and returns the shaders' variant for this light.
struct variant lighting_upload(const struct lighting_params *params);

// Gives that buffer its size. A driver may count the block as used in a pass that has no light.
void lighting_reserve(void);
