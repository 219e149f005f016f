// Follows pixels' rays through mirrors and portals.
#pragma once
#include "common/scene/job.h"
#include "worker/labels/visibility.h"

// Whole images. The first two start as copies of `instance` and `depth`, and the others as zeros.
struct seen_images {
    uint32_t *instance;
    float *depth;
    uint8_t *bounces;
    uint32_t *labels; // Of what is seen after a bounce. May be NULL.
};

// The tracer of an earlier snapshot, for the same camera.
struct past_tracers {
    struct tracer *(*get)(void *context, uint64_t snapshot);
    void *context;
};

typedef void seen_follower(const struct visibility_buffer *visibility, const struct job *job,
                           const struct past_tracers *past, const struct seen_images *images);
KERNEL(seen_follower, seen_follow);
