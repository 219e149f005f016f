// The colour of a view: shadows, meshes, background and effects, in that order.
#pragma once
#include "worker/frame/environments.h"
#include "worker/gl/render_targets.h"
#include "worker/gl/shadows.h"

struct studio {
    struct painter painter;
    struct render_targets targets;
    struct shadows shadows;
    struct environments environments;
    unsigned frame_buffer; // The shaders' uniform block.
};

struct picture {
    const struct snapshot *snapshot;
    const struct camera *camera;
    const struct quality *quality;
    const struct view_bounds *bounds;
    bool unfinished; // It is wanted as linear light, before bloom, tone mapping and FXAA.
    // If not NULL, labels are wanted too. It is called, with their image bound and the painter's
    // sequence in place, only if they could be drawn in the same pass as the colour.
    void (*labels_drawn)(void *context);
    void *context;
};

// Returns the role of the picture, and leaves it bound as the colour attachment.
enum role picture_draw(struct studio *studio, const struct picture *picture);

// Draws the solid items of the painter's plan unshaded, and leaves their labels bound.
void picture_draw_labels(struct studio *studio, const struct camera *camera);
