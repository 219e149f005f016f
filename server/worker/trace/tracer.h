// Casts rays at a frame in double precision, by the rules that the rasteriser follows for sides,
// cut-outs and coplanar faces. Everything is in one camera's coordinates.
#pragma once
#include "worker/bvh/bvh.h"
#include "worker/plan/draw_list.h"

struct hit {
    const struct draw_item *item;
    uint32_t triangle;
    double range;
};

#define TRACER_ABSENT UINT32_MAX

// Zero is empty.
struct tracer {
    const struct frame *frame;
    const struct camera *camera;
    struct draw_list list;          // All that has labels, in view or not.
    ARRAY(uint32_t) item_of;        // For each of the frame's instances, or TRACER_ABSENT.
    ARRAY(struct affine) to_meshes; // For each item.
    struct bvh bvh;                 // Built by the first cast.
    bool built;
};

// `purpose` is for labels or for proxies. The frame and the camera must stay as they are.
void tracer_set(struct tracer *tracer, const struct frame *frame, const struct camera *camera,
                enum purpose purpose);
void tracer_finish(struct tracer *tracer);

static inline size_t tracer_bytes(const struct tracer *tracer)
{
    return ARRAY_BYTES(tracer->list.items) + ARRAY_BYTES(tracer->item_of) +
           ARRAY_BYTES(tracer->to_meshes) + ARRAY_BYTES(tracer->bvh.nodes) +
           ARRAY_BYTES(tracer->bvh.order);
}

// NULL if the instance has no labels.
static inline const struct draw_item *tracer_item(const struct tracer *tracer,
                                                  const struct instance *instance)
{
    uint32_t index = tracer->item_of.items[instance - tracer->frame->instances.items];
    return index == TRACER_ABSENT ? NULL : &tracer->list.items.items[index];
}

// A terrain's layers have labels of their own, but as an object it has one.
static inline uint32_t tracer_label(const struct tracer *tracer, const struct draw_item *item)
{
    const struct terrain_row *terrain = item->instance->terrain;
    const struct record *record =
        terrain ? snapshot_row(tracer->frame->arena, &tracer->frame->snapshot->records,
                               terrain->slot, sizeof *record)
                : item->record;
    return record->label;
}

// What the ray meets between two ranges, of all that is in the view `through` a portal.
bool tracer_cast_through(struct tracer *tracer, const struct portal_row *through,
                         const struct ray *ray, double from, double to, struct hit *hit);

// The same in the camera's own view.
static inline bool tracer_cast(struct tracer *tracer, const struct ray *ray, double from, double to,
                               struct hit *hit)
{
    return tracer_cast_through(tracer, NULL, ray, from, to, hit);
}

// The same for one item alone. With `any`, the hit need not be the nearest, and the triangle that
// `hit` holds already is tried first.
bool tracer_cast_item(const struct tracer *tracer, const struct draw_item *item,
                      const struct ray *ray, double from, double to, bool any, struct hit *hit);

// The same for the items of one object, if they are too many to try in turn.
bool tracer_cast_object(struct tracer *tracer, uint32_t id, const struct ray *ray, double from,
                        double to, bool any, struct hit *hit);
