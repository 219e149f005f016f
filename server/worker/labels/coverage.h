// Sweeps over images of ids, and over the bands into which one object was drawn.
#pragma once
#include "worker/encode/mask.h"
#include "worker/raster/raster.h"

// Its box means nothing while it has no pixels.
struct coverage {
    uint64_t pixels;
    struct pixel_box box;
};

static inline void coverage_add(struct coverage *sum, struct coverage more)
{
    if (more.pixels > 0) {
        sum->box = sum->pixels > 0 ? pixel_box_union(sum->box, more.box) : more.box;
        sum->pixels += more.pixels;
    }
}

// What a picture shows.
struct shown {
    int width;
    const uint32_t *ids;
    const float *depths;
};

// The band's pixels that see something. Its first column is `left`.
typedef struct coverage coverage_counter(const struct raster_band *band, int left);
KERNEL(coverage_counter, coverage_count);

// The pixels at which an object may be hidden: those that show another, at a depth within `reach`
// of 0.
struct occluders {
    struct raster_stencil stencil; // Its `apply` is coverage_stencil.
    struct shown shown;
    uint32_t id;
    float reach;
    struct pixel_box box; // In which they are looked for. The stencil needs it to be the window.
};

typedef struct coverage occluder_finder(const struct occluders *occluders);
KERNEL(occluder_finder, coverage_find_occluders);

typedef void occluder_stencil(const struct raster_stencil *stencil, struct raster_band *band);
KERNEL(occluder_stencil, coverage_stencil);

struct owned_run {
    uint32_t owner;
    struct mask_run run;
};

typedef ARRAY(struct owned_run) owned_runs;

// Appends a run for each stretch of a column that has one value other than 0, which is its owner.
// Those of a column come from the top down. `values` begin at the box's corner. With `alike`, they
// all count as one.
typedef void run_finder(const uint32_t *values, size_t stride, struct pixel_box box, bool alike,
                        owned_runs *runs);
KERNEL(run_finder, coverage_find_runs);
