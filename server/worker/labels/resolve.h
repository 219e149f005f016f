// Turns what the driver drew into passes. Each pixel names an item and one of its triangles, and
// all label passes follow from that one sample. Depth is where the pixel's ray meets the triangle's
// plane, in double precision, so it does not depend on how the driver interpolates.
#pragma once
#include "core/base/dispatch.h"
#include "worker/plan/draw_list.h"

// Whole images; any may be NULL.
struct label_images {
    float *depth;
    uint32_t *instance;
    uint8_t *instance_color;
};

// Some rows of the label target.
struct label_band {
    const uint32_t *samples; // Each begins with the item, from 1, and the triangle.
    int channels;
    int first_row, rows;
};

typedef void label_resolver(const struct label_band *band, struct draw_item *const *items,
                            const struct camera *camera, const struct label_images *given);

label_resolver resolve_labels_portable, resolve_labels_avx2;
