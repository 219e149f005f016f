// What an object would cover if it were alone. Rays are cast only within its own rectangle.
#pragma once
#include "worker/encode/mask.h"
#include "worker/labels/visibility.h"

// One object's items, and where they can be in the picture.
struct silhouette {
    const struct visibility_buffer *visibility;
    const struct draw_item *const *items;
    size_t count;
    struct vec3 centre;
    double radius, furthest; // The second is a range.
    struct area {
        double left, top, right, bottom;
    } area;            // In pixels, and not cut to the image. It may be inside out.
    struct hit latest; // The next ray is likely to meet the same triangle.
};

typedef ARRAY(struct mask_run) mask_runs;

struct silhouette silhouette_of(const struct visibility_buffer *visibility,
                                const struct draw_item *const *items, size_t count);

// Replaces `runs` with its pixels in the image. `ids` and `ranges` are what is visible there.
void silhouette_mask(struct silhouette *silhouette, const uint32_t *ids, const float *ranges,
                     mask_runs *runs);

// For a linear lens: what lies outside the image.
struct overflow {
    double pixels;
    uint64_t canvas_pixels; // Those of them within one image's size of it, and their box.
    struct pixel_box canvas;
};

struct overflow silhouette_overflow(struct silhouette *silhouette);

// For the other lenses: the share that is outside the image, of its area before distortion or, on a
// wide lens, of its solid angle.
double silhouette_truncation(struct silhouette *silhouette);

// The range of a hit, which with `any` need not be the nearest; 0 for none.
double silhouette_cast(struct silhouette *silhouette, const struct ray *ray, double from, bool any);
