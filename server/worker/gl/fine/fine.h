// Meshes whose triangles are a few pixels across, or less. A software driver spends hundreds of
// nanoseconds on each triangle and shades 16 pixels for it. So these are rasterised here, their
// textures are read once for each pixel, and the driver gets only blocks of pixels to light.
#pragma once
#include "core/base/dispatch.h"
#include "worker/gl/fine/gbuffer.h"
#include "worker/gl/fine/raster.h"
#include "worker/gl/programs.h"

struct fine_sample;
struct fine_block;

// Zero is off; fine_probe turns it on.
struct fine {
    bool on;
    int arithmetic;

    struct fine_target target; // All zeros between draws.
    size_t block_room;
    ARRAY(struct fine_mesh) meshes; // Those in the target.
    uint32_t serials;
    fine_leftovers leftovers; // Of the latest mesh, in order.

    unsigned vertex_array, block_buffer, textures[2];
    struct fine_sample *samples; // For one call's blocks, as are the next four.
    struct fine_gbuffer *gbuffer;
    struct fine_block *blocks;
    struct fine_pixel *pixels, *sorted;
    ARRAY(uint32_t) owners, tallies, met;
};

// The mesh must have been uploaded.
bool fine_takes(const struct fine *fine, const struct draw_item *item,
                const struct list_params *view);

// Rasterises an item that it takes, and sets `leftovers`.
void fine_add(struct fine *fine, const struct draw_item *item,
              const struct instance_attributes *instance, const struct camera *camera);

// Draws all that was added into the bound layout, and unbinds the vertex array.
void fine_draw(struct fine *fine, struct programs *programs, const struct variant *pass,
               const struct camera *camera, bool trilinear);

// Frees its buffers. It can still be used.
void fine_release(struct fine *fine);
