// Binds models' images and environments, and uploads each when it is first needed.
#pragma once
#include "worker/gl/renderer.h"

void textures_bind(struct gl_renderer *gl, struct material_map map, int unit);
void textures_bind_environment(struct gl_renderer *gl, struct prepared_environment *environment);

// As an array with a layer for each face.
void textures_bind_classic(struct gl_renderer *gl, struct classic_texture *texture,
                           const struct model_texture *sampling, int unit);
