// What a picture has beyond its camera and its world: the portal that it is seen through, and the
// pictures that the portals in it show.
#pragma once
#include "common/portal/screen_area.h"
#include "worker/frame/frame.h"

// A picture that has been drawn, for a portal or for a planar reflector.
struct portal_texture {
    const struct portal_row *row; // NULL for a reflector's.
    struct affine frame;          // Its plane, as in struct portal_row.
    struct affine to_texture;     // From the world to (s w, t w, w).
    int slot;                     // As in struct color_target.
    bool has_effects;             // Its portal's controls are not all as they start.
    bool by_pixel; // Through a curved lens, `to_texture` is from (column, row, 0) instead.
    bool encoded;  // It is sRGB, not linear light.
};

struct view_bounds {
    const struct camera *whole;  // The camera of which this one is a face or a part, or itself.
    const struct camera *viewer; // For which shadows are planned.
    const struct portal_row *through; // Or NULL.

    // If `bounded`, only what is between `least` and `most` metres into `beyond` is seen.
    bool bounded;
    struct half_space beyond;
    double least, most;
    double lowest_top; // What reaches no further into it than this is left out whole.
    bool no_particles, no_environment;

    const struct portal_texture *portal_textures, *planar; // The second may be NULL.
    size_t portal_texture_count;
};
