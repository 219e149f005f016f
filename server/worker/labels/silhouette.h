// What an object would cover if it were alone, which is found by drawing it alone.
#pragma once
#include "worker/labels/coverage.h"
#include "worker/raster/rasteriser.h"

// One object's items, and where they can be in the picture.
struct silhouette {
    struct rasteriser *rasteriser;
    const struct rays *rays;
    struct draw_item *const *items;
    size_t count;
    struct box bounds;
    struct area {
        double left, top, right, bottom;
    } area; // In pixels, and not cut to the image. It may be inside out.
};

struct silhouette silhouette_of(struct rasteriser *rasteriser, const struct rays *rays,
                                struct draw_item *const *items, size_t count);

// Sets the rasteriser's view to the object alone. The rays are in the same camera's frame.
void silhouette_aim(const struct silhouette *silhouette, struct raster_params params);

// Appends the pixels of the image at which others hide it, as coverage_find_runs does. `rounded`
// says that the edges of what is shown, through a plain lens, may be a little off.
void silhouette_find_hidden(const struct silhouette *silhouette, const struct shown *shown,
                            bool rounded, owned_runs *runs);

// For a linear lens: what lies outside the image.
struct overflow {
    double pixels;
    struct coverage canvas; // Those of them within one image's size of it.
};

struct overflow silhouette_overflow(const struct silhouette *silhouette);

// For the other lenses: the share that is outside the image, of its area before distortion or, on a
// wide lens, of its solid angle.
double silhouette_truncation(const struct silhouette *silhouette);
