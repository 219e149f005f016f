// Where each pixel's point is in another state of the world and camera.
#pragma once
#include "worker/labels/visibility.h"

// `other` is set to that state and camera. Either image may be NULL.
void flow_fill(const struct visibility_buffer *visibility, struct tracer *other, float *flow,
               uint8_t *visible);
