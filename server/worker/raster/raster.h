// Finds the triangle that each sample of an image sees, a band of rows at a time.
//
// A sample sees what its ray meets in double precision, by the tracer's rules for sides, cut-outs
// and coplanar faces. The ray passes a hair to the right of and below the sample, which is the
// top-left fill rule. Single precision settles every sample that is beyond its bounds of error, so
// neither the instruction set nor the culling can change the result.
#pragma once
#include "common/camera/rays.h"
#include "core/base/dispatch.h"
#include "worker/plan/backend.h"

enum { RASTER_SAMPLES = 4, RASTER_PLANES = RASTER_SAMPLES + 1 };

// From the pixel's centre: the standard pattern of 4x multisampling, then the centre itself.
static const float raster_offsets[RASTER_PLANES][2] = {
    {-0.125f, -0.375f}, {0.375f, -0.125f}, {-0.375f, 0.125f}, {0.125f, 0.375f}, {0, 0}};
// The same in a picture whose rows count from the bottom, as OpenGL's do.
static const float raster_offsets_upwards[RASTER_PLANES][2] = {
    {-0.125f, 0.375f}, {0.375f, 0.125f}, {-0.375f, -0.125f}, {0.125f, -0.375f}, {0, 0}};

struct raster_band;

// Sets the nearness of the samples that are not wanted to infinity, once a band has been cleared.
struct raster_stencil {
    void (*apply)(const struct raster_stencil *stencil, struct raster_band *band);
};

struct raster_params {
    struct rays rays;
    struct pixel_box window;              // Through a linear lens it may reach beyond the image.
    const struct view_bounds *bounds;     // That the items were listed with; or NULL.
    const struct raster_stencil *stencil; // Or NULL.
    bool multisampled, centres;           // The samples that it has: at least one of these.
    bool upwards;                         // They lie at raster_offsets_upwards.
    bool shadow;                          // Only nearness counts, and alpha is cut as for shadows.
    bool exhaustive;                      // Every triangle is tried.
    // Unless it is 0, nothing is drawn. A band's primitives are then the triangles that may come
    // within so many pixels of a sample, each item's in order.
    float candidates_within;
};

// Zero is empty.
struct raster_view {
    struct raster_params params;
    int planes, first_offset; // Plane n is at raster_offsets[first_offset + n].
    int band_rows, bands;
    ARRAY(struct draw_item *) items; // The solid ones from near to far, then the blended.
    size_t solid_count;
    ARRAY(float) spheres; // Around the items: all x, then y, z and radius.
    size_t sphere_stride;
    uint64_t trees_built; // So far.
};

// Takes a copy of the pointers. The items and the rays must stay as they are.
void raster_view_begin(struct raster_view *view, const struct raster_params *params);
void raster_view_add(struct raster_view *view, struct draw_item *item);
void raster_view_end(struct raster_view *view);

// All three of those, for a whole list.
void raster_view_set(struct raster_view *view, const struct raster_params *params,
                     struct draw_list *list);
void raster_view_finish(struct raster_view *view);

// One of a blended surface.
struct raster_fragment {
    uint32_t sample, primitive;
    float nearness;
};

// A sample that was won by the rule for coplanar faces, or at least had to be tried by it.
struct raster_upset {
    uint32_t winner, loser; // Primitives.
};

// Zero is empty. A sample's place is plane * plane_size + row * stride + column, from the band's
// top left. Rows are padded to whole vectors, with samples that see nothing.
struct raster_band {
    int top, rows, width;
    size_t stride, plane_size;
    // 1 / range, or minus the range through an orthographic lens; that of `far` where nothing is
    // seen. It is good to RASTER_PRECISION.
    ARRAY(float) nearness;
    ARRAY(uint32_t) primitives; // Places in the next three; 0 where nothing is seen.
    ARRAY(uint32_t) items;      // Places in the view's, from 1.
    ARRAY(uint32_t) triangles;
    ARRAY(uint32_t) firsts; // From this primitive on, up to its own, all are of one item.

    // Of raster_blend: by sample, and from far to near. Those of sample n begin at starts[n].
    ARRAY(struct raster_fragment) fragments;
    ARRAY(uint32_t) starts;

    ARRAY(struct raster_fragment) unsorted;
    ARRAY(uint32_t) solids; // Their primitives and nearness, while labels take their place.
    ARRAY(struct raster_upset) upsets;
    ARRAY(float) lens_planes;
    ARRAY(uint64_t) lens_cells;
};

#define RASTER_PRECISION 2e-5f

// The rows of band `number`, which are as many as stay in a core's cache.
static inline int raster_band_top(const struct raster_view *view, int number)
{
    const struct pixel_box *window = &view->params.window;
    return MIN(window->top + number * view->band_rows, window->bottom + 1);
}

// Draws the solid items into rows `top` to `end` - 1. Threads may draw bands of one view at once.
void raster_draw(struct raster_band *band, const struct raster_view *view, int top, int end);

// Then lists the fragments of the blended items that are in front. False if they are too many, and
// the band must be drawn as two.
bool raster_blend(struct raster_band *band, const struct raster_view *view);

// Hands the band to a sink, with those blended items that labels stop at. The window must be as
// wide as the image.
void raster_label(struct raster_band *band, const struct raster_view *view,
                  const struct visibility_sink *sink);

void raster_band_finish(struct raster_band *band);

static inline struct pixel_box raster_whole_image(const struct camera *camera)
{
    return (struct pixel_box){0, 0, camera->width - 1, camera->height - 1};
}
