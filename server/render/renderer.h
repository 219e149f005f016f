// Draws snapshots. Use it only on the thread that created it.
#pragma once
#include "render/device.h"

struct renderer;

// `arena` is the world arena. Both it and the device must outlive the renderer.
struct renderer *renderer_create(const struct device *device, enum culling culling,
                                 const uint8_t *arena);
void renderer_destroy(struct renderer *renderer);

// Fills those raw images that are not NULL. After a failure the context is not sound.
bool renderer_draw(struct renderer *renderer, const struct job *job, void *const images[PASS_COUNT],
                   struct error *err);

// How many have been drawn so far.
uint64_t renderer_shadow_maps(const struct renderer *renderer);

// Counts what has been uploaded, compiled or allocated, so that a caller can tell a cold job.
uint64_t renderer_setups(const struct renderer *renderer);

void renderer_forget_model(struct renderer *renderer, uint64_t model);

// Frees the models that have not been drawn since the last call, and if none were, the targets.
void renderer_sweep(struct renderer *renderer);
