// Draws a view of a classic world.
#pragma once
#include "worker/gl/screen.h"

// Returns the image that holds it: ROLE_PICTURE if it is finished already.
enum role classic_draw_view(const struct screen *screen, const struct view *view);

// For an item of the pass in hand: the variant that shades it, and then its uniforms and texture.
struct variant classic_variant(const struct gl_renderer *gl, const struct draw_item *item,
                               const struct variant *pass);
void classic_bind(struct gl_renderer *gl, const struct draw_item *item);
