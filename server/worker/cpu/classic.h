// The classic model on the CPU. Each triangle that a band shows is lit once, at its corners, and
// leaves a record from which its fragments are shaded, whatever the items that share a vector.
#pragma once
#include "worker/cpu/renderer.h"
#include "worker/plan/classic_shadows.h"

// The quads of floats in a record. From QUAD_RED on, each holds the gradient of a value in the
// camera's frame, and its value at the camera.
enum quad {
    QUAD_PLANE, // Its unit normal, and its distance.
    QUAD_STYLE, // As whole numbers: a place among the textures from 1, enum style and the item.
    QUAD_RED,
    QUAD_ALPHA = QUAD_RED + 3,
    QUAD_TEXTURE,
    QUAD_SHADOWED = QUAD_TEXTURE + 3, // Three for each light that casts shadows.
    MOST_QUADS = QUAD_SHADOWED + 3 * LIMIT_CLASSIC_LIGHTS,
};

enum style { STYLE_SHADOWED = 1, STYLE_REFLECTS = 2, STYLE_PORTAL = 4 };

// The items of the view, or their mirror images.
struct classic_layer {
    const struct classic_pass *pass;
    struct rasteriser *rasteriser;
    int quads;
    ARRAY(uint32_t) textures; // Beside the list's items, as in QUAD_STYLE.
};

struct classic_fragment {
    uint32_t sample, primitive, color;
};

struct classic_scratch {
    ARRAY(uint8_t) seen;    // For each primitive.
    ARRAY(uint32_t) places; // For each that is seen, of its record's first float.
    ARRAY(uint32_t) waiting;
    ARRAY(float) records;
    ARRAY(struct classic_fragment) blended;
};

struct classic_renderer {
    struct classic_view view;
    struct classic_layer direct, mirrored;
    struct rasteriser second; // For shadow maps, and then for the mirror images.
    ARRAY(float) maps[LIMIT_CLASSIC_LIGHTS];
    ARRAY(const struct classic_surface *) textures; // One surface for each way of sampling.
    struct classic_scratch scratch[TEAM_MOST];
};

// A band in hand.
struct classic_band {
    const struct picture *picture;
    const struct classic_layer *layer;
    struct raster_band *band;
    struct classic_scratch *scratch;
    struct scratch *physical;   // For portals.
    const uint32_t *reflection; // Colours in the band's rows, or NULL.
};

// Draws the view's colour, as far as `light` or its targets. Its targets have been set.
void classic_draw(struct picture *picture, struct frame *frame);
size_t classic_bytes(const struct classic_renderer *classic);
void classic_destroy(struct classic_renderer *classic); // These two accept NULL.

typedef void classic_stage(const struct classic_band *band);
KERNEL(classic_stage, classic_light_triangles); // Makes the records.
KERNEL(classic_stage, classic_shade);           // Colours take the place of the first primitives.
KERNEL(classic_stage, classic_deliver);

// Leaves, of a band of mirror images, only the pixels in which `band` shows an item's primitives.
typedef void classic_masker(const struct raster_band *band, uint32_t first, uint32_t last,
                            struct raster_band *mirrored);
KERNEL(classic_masker, classic_mask);
