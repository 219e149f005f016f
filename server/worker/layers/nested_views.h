// Finds the views that the portals in a view show, and the camera of each. It draws nothing.
#pragma once
#include "worker/layers/layers.h"

struct nested_view {
    const struct snapshot *snapshot;
    struct camera camera;
    struct rays rays;        // Of a curved lens.
    struct ray_table *table; // That holds those, if they are its own.
    struct quality quality;
    struct view_bounds bounds;
    int used_width, used_height; // The rest of its image is padding.
    enum tier tier;
    int depth, bounces, monitors;
    bool exact;   // Labels follow rays into it, so every portal in it must show its picture.
    bool reduced; // It is kept to its profile's `longest_side`, as are the views in it.
};

// A portal that shows a picture in some view.
struct shown_portal {
    const struct portal_row *row;
    struct screen_area area; // Of the first that shows a picture, around all that do.
    enum tier tier;
    bool has_effects;
    bool shares; // It shows the picture of the one before it.
};

typedef ARRAY(struct shown_portal) shown_portal_list;

// Fills an empty list, which the caller frees.
void nested_views_find(const struct layers *layers, const struct nested_view *view,
                       shown_portal_list *shown);

// The view through a portal, over the whole image. `tier` is the portal's.
void nested_view_enter(const struct layers *layers, const struct nested_view *outer,
                       const struct portal_row *row, enum tier tier, struct nested_view *inner);

// The same over the part that is shown. A `kept` picture will be shown again from elsewhere. The
// caller frees its `table`.
void nested_view_aim(const struct layers *layers, const struct nested_view *outer,
                     const struct shown_portal *portal, bool kept, struct nested_view *inner);

// Gives a view its rays, if it is of all or part of the outer one's curved lens.
void nested_view_take_rays(struct nested_view *view, const struct nested_view *outer);

// Fails if the views that a view must show are more than the limits allow.
bool nested_views_check(const struct layers *layers, const struct nested_view *view);
