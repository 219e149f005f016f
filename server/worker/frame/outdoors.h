// Brings terrain tiles and scatters' instances onto a frame, as far as a job's views need them.
#pragma once
#include "common/camera/region.h"
#include "worker/frame/frame.h"
#include "worker/frame/tiles.h"

// It may move the frame's instances, though their places in it stay.
void outdoors_reach(struct frame *frame, struct tile_cache *cache, const struct region *region);

// From a scatter's own instance to that of one instance. False if there is none of that id.
bool outdoors_instance(const struct frame *frame, const struct scatter_row *row, uint32_t id,
                       struct affine *matrix);

// The part of a terrain, and of what stands on it, that a sun's shadows are to cover. `height` gets
// how far the viewer is from the ground.
struct box outdoors_shaded(const struct frame *frame, const struct terrain_row *row,
                           struct vec3 viewer, double *height);
