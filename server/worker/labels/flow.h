// Where each pixel's point is in another state of the world and camera.
#pragma once
#include "worker/labels/visibility.h"

// `other` is set to that state and camera. Either image may be NULL.
typedef void flow_filler(const struct visibility_buffer *visibility, struct tracer *other,
                         float *flow, uint8_t *visible);
KERNEL(flow_filler, flow_fill);
