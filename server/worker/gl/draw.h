// Sends a plan's batches to the driver. A view is drawn twice, so that the later of two coplanar
// faces wins. The first time finds each pixel's nearest face. The second goes in order of id, and
// draws that face and all that coincide with it, so little is shaded that will not be seen.
#pragma once
#include "worker/gl/renderer.h"

void draw_init(struct gl_renderer *gl);
void draw_finish(struct gl_renderer *gl);

// Plans a view of the frame in hand, and uploads what it needs.
void draw_prepare(struct gl_renderer *gl, struct list_params params);

// The same for a list that has been filled.
void draw_prepare_listed(struct gl_renderer *gl);

// Draws its depth into the bound framebuffer, for a shadow map.
void draw_depth(struct gl_renderer *gl);

// Binds the layout, clears it, and draws the solid items. `pass` says what is written, and in what
// light. A label is the item's place in the sequence, from 1. `background` is for colour.
void draw_solid(struct gl_renderer *gl, const struct layout *layout, const struct variant *pass,
                const float background[4]);

// Draws the blended items over those.
void draw_blended(struct gl_renderer *gl, const struct variant *pass);

// One of them, with the blending that is set. It passes by a solid one.
void draw_blended_item(struct gl_renderer *gl, const struct variant *pass,
                       const struct draw_item *item);
