// Shadow maps, in the layers of one texture. A layer is drawn again only when its camera or the
// instant changes.
#pragma once
#include "worker/plan/shadow_plan.h"

struct gl_renderer;

// Zero is empty.
struct shadow_maps {
    unsigned texture, framebuffer;
    int size;
    ARRAY(struct shadow_layer) layers;
    uint64_t drawn;
};

// Binds the texture. It uses the renderer's plan, and leaves another framebuffer bound.
void shadows_draw(struct gl_renderer *gl, const struct shadow_plan *plan);

// The same for the list in hand, into a corner of one of `layers` maps of that size.
void shadows_draw_listed(struct gl_renderer *gl, int size, int layers, int index);

// Frees the maps. It can still be used.
void shadows_release(struct shadow_maps *shadows);
