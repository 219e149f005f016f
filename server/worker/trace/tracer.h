// Casts rays at a frame in double precision, by the rules that the rasteriser follows for sides,
// cut-outs and coplanar faces. Everything is in one camera's coordinates.
#pragma once
#include <stdatomic.h>

#include "core/base/dispatch.h"
#include "worker/bvh/bvh.h"
#include "worker/plan/draw_list.h"

struct hit {
    const struct draw_item *item;
    double range;
};

#define TRACER_ABSENT UINT32_MAX

// What rays need of an item. It is made when the first one comes near.
struct traced_item {
    atomic_bool ready;
    struct affine to_mesh;
};

// Zero is empty. Threads may cast rays at once.
struct tracer {
    const struct frame *frame;
    const struct camera *camera;
    struct draw_list list;   // All that has labels, in view or not.
    ARRAY(uint32_t) item_of; // For each of the frame's instances, or TRACER_ABSENT.
    atomic_bool indexed;     // The next two are made by the first cast.
    struct bvh bvh;
    struct traced_item *traced; // For each item.
};

// `purpose` is for labels or for proxies. The frame and the camera must stay as they are.
void tracer_set(struct tracer *tracer, const struct frame *frame, const struct camera *camera,
                enum purpose purpose);
void tracer_finish(struct tracer *tracer);

static inline size_t tracer_bytes(const struct tracer *tracer)
{
    return ARRAY_BYTES(tracer->list.items) + ARRAY_BYTES(tracer->item_of) +
           (tracer->traced ? tracer->list.items.count * sizeof *tracer->traced : 0) +
           ARRAY_BYTES(tracer->bvh.nodes) + ARRAY_BYTES(tracer->bvh.order);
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

// The tree over the items' bounds.
const struct bvh *tracer_index(struct tracer *tracer);

// From the camera's frame to that of the mesh of an indexed item, whose tree is then built too.
const struct affine *tracer_prepare(struct tracer *tracer, size_t place);

// What one ray meets between two ranges, in the camera's own view. See packet.h for many.
typedef bool ray_caster(struct tracer *tracer, const struct ray *ray, double from, double to,
                        struct hit *hit);
KERNEL(ray_caster, tracer_cast);
