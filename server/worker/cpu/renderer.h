// The state of the CPU back end, which the files of this folder share.
#pragma once
#include "worker/cpu/environment_cube.h"
#include "worker/plan/uniforms.h"
#include "worker/raster/rasteriser.h"

// What a portal shows: 8-bit RGBA, or half floats.
struct portal_image {
    int width, height;
    bool half_float;
    ARRAY(uint32_t) texels;
};

// Each texel is the rasteriser's nearness, in rows of `size`.
struct shadow_maps {
    int size;
    ARRAY(float) texels;
    ARRAY(struct shadow_layer) layers;
    uint64_t drawn;
};

// A plane of floats for each channel. Rows are whole vectors, and one more follows the last plane.
struct float_image {
    int width, height;
    size_t stride, plane_size;
    ARRAY(float) values;
};

enum channel { CHANNEL_RED, CHANNEL_AMBIENT = 3, CHANNEL_NEARNESS, CHANNEL_ALBEDO, CHANNELS = 8 };
enum { BLOOM_LEVELS = 6, FXAA_RIM = 16 };

// What one thread keeps for shading.
struct scratch {
    struct shader_cache *shaders;
    ARRAY(uint32_t) flat_colors;
    ARRAY(float) luminance;
};

struct cpu_renderer {
    struct backend backend;
    struct device_info info;
    struct evaluator *evaluator;
    struct rasteriser rasteriser;
    struct shadow_maps shadows;
    ARRAY(struct portal_image) portal_images; // By slot.
    uint64_t pictures, setups;                // So far.

    struct float_image light, gathered, averaged, accumulated, bloom[BLOOM_LEVELS];
    ARRAY(uint32_t) unsmoothed; // For FXAA: the finished picture, within a rim that repeats it.
    struct scratch scratch[TEAM_MOST];
    struct classic_renderer *classic; // NULL until it is needed.
};

// The view in hand. Its threads only read this.
struct picture {
    struct cpu_renderer *cpu;
    const struct view *view;
    const struct camera *camera;
    const struct quality *quality;
    const struct frame *frame;
    struct rays rays;
    bool orthographic, blind_spots; // With the second, some pixels have no ray.
    struct frame_uniforms lighting;
    const struct environment_cube *environment; // Or NULL.
    struct background_uniforms background;

    int channels;         // That shading writes to `light`; 0 if it finishes the picture itself.
    uint32_t *unsmoothed; // Where pixel (0, 0) is in that image; NULL without FXAA.
    size_t unsmoothed_stride;
    uint8_t *rgb;
    uint32_t *rgba[2]; // The rows of these three are not padded. Each may be NULL.
};

void cpu_draw_view(struct cpu_renderer *cpu, const struct view *view);
// Takes what another renderer has put into `light` through bloom and tone mapping, to `color.rgb`.
void cpu_finish_light(struct cpu_renderer *cpu, const struct view *view);
struct portal_image *picture_slot(struct cpu_renderer *cpu, int slot, int width, int height,
                                  bool half_float);
void float_image_shape(struct float_image *image, int width, int height, int channels);

// Draws the rasteriser's view into a map, whose rows are not padded.
void shadow_maps_fill(struct rasteriser *rasteriser, float *texels);
void shadow_maps_draw(struct cpu_renderer *cpu, struct frame *frame,
                      const struct shadow_plan *plan);

// Shades a band, and blends its fragments over it. That uses up the band's primitives.
typedef void band_shader(const struct picture *picture, struct raster_band *band,
                         struct scratch *scratch);
KERNEL(band_shader, tiles_shade);

// Takes `light` through the effects that cover the whole picture, to its targets.
typedef void screen_pass(const struct picture *picture);
KERNEL(screen_pass, screen_finish);
KERNEL(screen_pass, fxaa_smooth);
