// What each pixel of a camera sees: one triangle of one mesh. Every label follows from that.
#pragma once
#include "worker/labels/resolve.h"
#include "worker/trace/tracer.h"

struct visibility_buffer {
    const struct camera *camera;
    struct rays rays;
    struct tracer *tracer;
    struct visibility_sample *samples;
    double *ranges; // As in struct label_images.
};

// `instance` is as in a sample, and not 0.
static inline const struct draw_item *visibility_item(const struct visibility_buffer *visibility,
                                                      uint32_t instance)
{
    return tracer_item(visibility->tracer,
                       &visibility->tracer->frame->instances.items[instance - 1]);
}
