// Draws one view: shadows, meshes, background and effects, in that order.
#pragma once
#include "worker/gl/renderer.h"

void picture_draw(struct gl_renderer *gl, const struct view *view);

void picture_load(struct gl_renderer *gl, int slot, int width, int height, const void *rgba);
