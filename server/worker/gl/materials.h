// A draw item's material as the shaders' features, and as the uniforms that those read.
#pragma once
#include "worker/plan/draw_list.h"

struct gl_renderer;

uint32_t materials_color_features(const struct draw_item *item);

// Where only its outline matters.
uint32_t materials_outline_features(const struct material *material);

// For the current program, which has these features.
void materials_bind(struct gl_renderer *gl, const struct draw_item *item, uint32_t features);
