// Turns snapshots into frames, and keeps what they are made of from one job to the next.
#pragma once
#include "common/scene/job.h"
#include "worker/frame/environments.h"
#include "worker/frame/outdoors.h"

struct evaluator {
    struct models models;
    struct frame_cache frames;
    struct tile_cache tiles;
    struct environments environments;

    struct vec3 viewer; // Where the job's camera is.
    double simplify_px; // The job's.
};

// `arena` is the world arena.
void evaluator_init(struct evaluator *evaluator, const uint8_t *arena);
void evaluator_finish(struct evaluator *evaluator);

void evaluator_begin_job(struct evaluator *evaluator, const struct job *job);

// Fills in what the report says of tiles. False if the job needed more of them than it may have.
bool evaluator_end_job(struct evaluator *evaluator, struct report *report);

static inline const struct snapshot *evaluator_snapshot(const struct evaluator *evaluator,
                                                        uint64_t offset)
{
    return (const void *)(evaluator->models.arena + offset);
}

// As frame_cache_get, for the job's camera.
static inline struct frame *evaluator_frame(struct evaluator *evaluator,
                                            const struct snapshot *snapshot, double delay)
{
    return frame_cache_get(&evaluator->frames, &evaluator->models, snapshot, delay,
                           evaluator->viewer);
}

void evaluator_forget_model(struct evaluator *evaluator, uint64_t model);

// What it keeps. The models' part is as models_count last found it.
size_t evaluator_bytes(const struct evaluator *evaluator);

// Frees what it can make again, until that is at most `most`.
void evaluator_shed(struct evaluator *evaluator, size_t most);

// Frees what no job has used since the last call. True if that leaves no model.
bool evaluator_sweep(struct evaluator *evaluator);
