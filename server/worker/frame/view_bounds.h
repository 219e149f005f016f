// What a picture has beyond its camera and its world: the surface that it is seen through, and the
// pictures that the surfaces in it show.
#pragma once
#include "common/portal/screen_area.h"
#include "worker/frame/frame.h"

// A picture that has been drawn, for a surface or for a planar reflector.
struct pane {
    const struct surface_row *row; // NULL for a reflector's.
    struct affine frame;           // Its plane, as in struct surface_row.
    struct affine to_texture;      // From the world to (s w, t w, w).
    unsigned texture;
    bool encoded; // It is sRGB, not linear light.
};

struct scope {
    const struct camera *whole;  // The camera of which this one is a face or a part, or itself.
    const struct camera *viewer; // For which shadows are planned.
    const struct surface_row *through; // Or NULL.

    // If `bounded`, only what is between `least` and `most` metres into `beyond` is seen.
    bool bounded;
    struct half_space beyond;
    double least, most;
    double lowest_top; // What reaches no further into it than this is left out whole.
    bool no_particles, no_surround;

    const struct pane *panes, *planar; // The second may be NULL.
    size_t pane_count;
};

// Gives the current program, which has FEATURE_PANE or FEATURE_PLANAR, its picture.
void pane_bind(const struct pane *pane, const struct camera *camera, double time);

// Its controls are not all as they start.
bool pane_has_effects(const struct pane *pane);
