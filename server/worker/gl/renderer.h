// Draws snapshots. Use it only on the thread that created it.
#pragma once
#include "common/camera/rays.h"
#include "common/camera/region.h"
#include "worker/frame/visibility_sample.h"
#include "worker/gl/driver/device.h"

struct renderer;

// `arena` is the world arena, and `frames` the frame arena. They and the device must outlive the
// renderer.
struct renderer *renderer_create(struct device *device, enum culling culling, const uint8_t *arena,
                                 uint8_t *frames);
void renderer_destroy(struct renderer *renderer);

// The report's `target_seconds` are filled as the job is drawn.
void renderer_begin_job(struct renderer *renderer, const struct job *job, struct report *report);

// For a plain pinhole: fills those of PASSES_RASTERISED that are not NULL, and `samples` unless it
// is.
bool renderer_draw(struct renderer *renderer, const struct job *job, void *const images[PASS_COUNT],
                   struct visibility_sample *samples, struct error *err);

// The picture of any other lens.
bool renderer_draw_lens(struct renderer *renderer, const struct job *job, const struct rays *rays,
                        uint8_t *rgb, struct error *err);

// False once drawing has failed.
bool renderer_is_sound(struct renderer *renderer);

// A snapshot at its own time. Samples refer to the job's.
// Tiles and instances are on it as far as they were drawn, or are in the regions.
const struct frame *renderer_frame(struct renderer *renderer, uint64_t snapshot,
                                   const struct camera *camera, const struct region *regions,
                                   size_t count);

// Fills in what the report says of tiles. False if the job needed more of them than it may have.
bool renderer_end_job(struct renderer *renderer, struct report *report);

// If so, a job's images are filled only by renderer_collect, which must follow renderer_end_job
// even on failure. One more such job may be drawn first; nothing else may be asked meanwhile.
bool renderer_defers(const struct renderer *renderer, const struct job *job);

// Waits up to `seconds` for the device to finish the oldest such job, and says whether it has.
bool renderer_wait(struct renderer *renderer, double seconds);

// Fills that job's images.
bool renderer_collect(struct renderer *renderer, struct error *err);

// How many have been drawn so far.
uint64_t renderer_shadow_maps(const struct renderer *renderer);

// Counts what has been uploaded, compiled or allocated, so that a caller can tell a cold job.
uint64_t renderer_setups(const struct renderer *renderer);

void renderer_forget_model(struct renderer *renderer, uint64_t model);

// Frees the models that have not been drawn since the last call, and if none were, the targets.
// Returns whether it is idle in that way.
bool renderer_sweep(struct renderer *renderer);
