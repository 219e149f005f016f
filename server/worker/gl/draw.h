// Sends a plan's batches to the driver.
#pragma once
#include "worker/gl/renderer.h"

enum layer { LAYER_SOLID, LAYER_BLENDED };

void draw_init(struct gl_renderer *gl);
void draw_finish(struct gl_renderer *gl);

// Plans a view of the frame in hand.
void draw_prepare(struct gl_renderer *gl, struct list_params params);

// Draws a layer of that into the bound layout. `pass` says what is written, and in what light. A
// label is the item's place in the sequence, from 1.
void draw_layer(struct gl_renderer *gl, const struct variant *pass, enum layer layer);
