// Shadow maps: depth pictures from cameras at the lights, in the layers of one texture. A layer is
// drawn again only when its camera or the instant changes.
#pragma once
#include "worker/gl/painter.h"

enum { SHADOW_CASCADES = 3, SHADOW_UNIT = 6 };

// A sun's maps go from the widest to the finest. A point light's six follow its one camera.
struct light_shadows {
    int count; // 0 if it casts none.
    int first_layer;
    struct camera cameras[SHADOW_CASCADES];
};

struct shadow_layer;

// Zero it, and set `longest_side`.
struct shadows {
    int longest_side; // That the device can draw, which may be less than that of a texture.
    unsigned texture, framebuffer;
    int size;
    ARRAY(struct shadow_layer) layers;
    uint64_t drawn;
};

// Fills an entry of `maps` for each of the snapshot's lights, and binds the texture. It uses the
// painter's list, and leaves another framebuffer bound.
void shadows_prepare(struct shadows *shadows, struct painter *painter, const struct camera *view,
                     const struct quality *quality, struct light_shadows maps[LIMIT_LIGHTS]);

// Frees the maps. It can still be used.
void shadows_release(struct shadows *shadows);
