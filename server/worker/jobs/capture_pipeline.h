// Makes the raw passes and the object truth of a job, with the rasteriser and with rays.
#pragma once
#include "worker/gl/renderer.h"
#include "worker/labels/objects.h"
#include "worker/trace/sightlines.h"

// Zero it, and set the first two fields.
struct capture_pipeline {
    struct renderer *renderer;
    const uint8_t *arena; // The world arena.

    struct ray_cache rays;
    struct tracer tracer, flow_tracer;
    ARRAY(struct tracer *) past_tracers; // Of the job in hand, as are the next.
    region_list regions;                 // Where its rays can go.
};

// The job's passes, and those that they are made from.
unsigned capture_pipeline_passes(const struct job *job);

// `images` has room for each of those, and is otherwise NULL.
bool capture_pipeline_run(struct capture_pipeline *pipeline, const struct job *job,
                          void *const images[PASS_COUNT], struct object_truth *truth,
                          struct error *err);

// Frees what it keeps between jobs. It can still be used.
void capture_pipeline_release(struct capture_pipeline *pipeline);
