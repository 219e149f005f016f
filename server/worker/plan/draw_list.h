// The meshes of the frame that a camera may see, in the camera's frame.
#pragma once
#include "common/camera/lens.h"
#include "worker/frame/material.h"
#include "worker/plan/view_bounds.h"

struct pixel_box {
    int left, top, right, bottom; // Inclusive.
};

static inline struct pixel_box pixel_box_union(struct pixel_box a, struct pixel_box b)
{
    return (struct pixel_box){MIN(a.left, b.left), MIN(a.top, b.top), MAX(a.right, b.right),
                              MAX(a.bottom, b.bottom)};
}

struct draw_item {
    struct affine to_camera; // From the coordinates of the model's mesh.
    const struct instance *instance;
    struct mesh *mesh; // These three are the instance's, but for a level of detail.
    const struct record *record;
    uint32_t part;
    uint32_t number; // Of the instance in its frame, from 1.
    uint32_t annotation;
    struct material material;
    const struct portal_texture *portal_texture; // That it shows or reflects, or NULL.
    bool ranged;  // It crosses bounds of the view that are not the view's own planes.
    bool blended; // It is drawn over the solid items.

    struct vec3 centre, half; // Its bounds: the middle in the camera's frame, the rest in its own.
    double radius, nearest;   // `nearest` is the least range that it can have.
    float origin[3];    // A point of its bounds near the camera, from which vertices are measured.
    struct vec3 anchor; // The same point in the camera's frame.
    struct pixel_box pixels;
    bool mirrored, one_sided;
    bool seen_from_outside; // It is convex, so its back faces are hidden.
};

enum purpose { PURPOSE_COLOR, PURPOSE_LABELS, PURPOSE_PROXIES, PURPOSE_SHADOW };

struct list_params {
    const struct camera *camera;
    enum purpose purpose;
    bool multisampled;
    const struct view_bounds *bounds; // For colour; otherwise NULL.
    bool all_round; // For rays: nothing is left out for being out of view or reflection-only, and
                    // `pixels` is not set.
    double widest;  // As in struct rays, for a curved lens, which has no `pixels` either.
    const struct affine *mirror; // In the camera's frame, to list mirror images; or NULL.
    double simplify_px;          // How far meshes may be off; 0 for not at all.
};

struct draw_list {
    struct list_params params;
    ARRAY(struct draw_item) items;
    bool any_blended, any_unlabelled;
};

void draw_list_fill(struct draw_list *list, const struct frame *frame,
                    const struct list_params *params);

// One that is not the frame's own, to a list that has been filled.
void draw_list_add(struct draw_list *list, const struct frame *frame,
                   const struct instance *instance);

// Whether a list for colour is the very list for labels.
static inline bool draw_list_serves_labels(const struct draw_list *list)
{
    return !list->any_blended && !list->any_unlabelled;
}

// By id, then part, then an object's body before its hair.
static inline int item_order(const struct draw_item *a, const struct draw_item *b)
{
    return a->record->id != b->record->id ? ORDER_OF(a->record->id, b->record->id)
           : a->part != b->part
               ? ORDER_OF(a->part, b->part)
               : ORDER_OF(a->record->flags & RECORD_HAIR, b->record->flags & RECORD_HAIR);
}

// In the camera's frame, as are the next two.
static inline void item_corners(const struct draw_item *item, uint32_t triangle,
                                struct vec3 corners[3])
{
    mesh_corners(item->mesh, triangle, item->record->stretch, corners);
    for (int i = 0; i < 3; i++) {
        corners[i] = affine_point(&item->to_camera, corners[i]);
    }
}

// Of unit length, and towards its front.
static inline struct vec3 item_normal(const struct draw_item *item, uint32_t triangle)
{
    struct vec3 p[3];
    item_corners(item, triangle, p);
    struct vec3 normal = vec3_unit(vec3_cross(vec3_sub(p[1], p[0]), vec3_sub(p[2], p[0])));
    return vec3_scale(normal, item->mirrored ? -1 : 1);
}

static inline struct box item_bounds(const struct draw_item *item)
{
    return box_transformed(mesh_bounds(item->mesh, item->record->stretch), &item->to_camera);
}

bool draw_list_casts_shadow(const struct instance *instance);

// Whether labels stop at it, where it is solid.
bool draw_list_has_labels(const struct instance *instance, const struct material *material);

// By its material and its object's keys.
bool draw_list_is_one_sided(const struct instance *instance);

// To (u z, v z, z), where (u, v) is the pixel, from the mesh's coordinates as measured from
// `point`. `point` is in the camera's frame. An orthographic camera gives (u, v, z).
struct affine item_projection(const struct draw_item *item, const struct camera *camera,
                              struct vec3 point);
