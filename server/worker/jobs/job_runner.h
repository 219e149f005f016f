// Takes a worker's jobs from order to report. On a GPU one may wait for its pixels while the next
// is drawn; reports keep the order of the jobs.
#pragma once
#include "worker/jobs/capture_pipeline.h"
#include "worker/jobs/session_maps.h"

struct work {
    struct job job;
    struct report report;
    struct object_truth truth;
    uint8_t *base;             // Of its outputs.
    void *scratch[PASS_COUNT]; // The images that are not sent as they are.
    bool deferred;
};

// Zero it, and set the first three fields.
struct workshop {
    struct device device;
    struct frame_maker maker;
    uint8_t *frames;

    session_maps maps;
    struct work works[2], *pending; // That one waits for its pixels; or NULL.
    uint64_t gl_objects;            // As the server was last told.
    bool cut_off;                   // The server can no longer be told anything.
};

void workshop_greet(struct workshop *workshop);
void workshop_take(struct workshop *workshop, const struct job *job);

// Waits up to `seconds` for the pending job, and reports it if it is done.
void workshop_wait(struct workshop *workshop, double seconds);

// These two report the pending job first.
void workshop_forget_model(struct workshop *workshop, uint64_t model);
void workshop_sweep(struct workshop *workshop); // Frees what no job has used since the last call.

void workshop_finish(struct workshop *workshop);
