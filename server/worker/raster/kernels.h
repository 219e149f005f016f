// What the rest of this folder asks of its kernels, and they of it.
#pragma once
#include "worker/raster/raster.h"

enum { RASTER_WIDEST = 16, MOST_FRAGMENTS = 1 << 20 }; // Lanes; and in a band of several rows.

typedef void cluster_builder(struct mesh *mesh);
KERNEL(cluster_builder, clusters_build);

// The passes over a band. The first clears it, and the others take the blended items.
enum band_pass { BAND_SOLIDS, BAND_FRAGMENTS, BAND_BLENDED_LABELS };

// The band has its size and its arrays.
typedef void band_drawer(struct raster_band *band, const struct raster_view *view,
                         enum band_pass kind);
KERNEL(band_drawer, band_draw);

static inline bool fragments_overflow(const struct raster_band *band)
{
    return band->unsorted.count > MOST_FRAGMENTS && band->rows > 1;
}

// From `unsorted` into `fragments` and `starts`.
void fragments_sort(struct raster_band *band, const struct raster_view *view);
