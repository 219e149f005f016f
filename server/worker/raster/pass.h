// One pass over a band, as the kernels share it.
//
// Triangles are projected onto a plane, in units of about a pixel. A linear lens has one such
// plane, on which its samples form a grid. A curved lens has the faces of a cube, and a table of
// where on its face each sample lies.
#pragma once
#include "core/base/simd.h"
#include "worker/raster/kernels.h"

#define ROUNDING (5 * 0x1p-24f) // Of a float sum of four products, to the sum of their sizes.
#define SMALL_SIDE 256          // Larger triangles are set up in double precision.

enum { QUEUED_TRIANGLES = 64, QUEUED_DOUBTS = 64, TILE_COLUMNS = 16, TILE_ROWS = 4 };

struct rectangle {
    float left, top, right, bottom;
};

struct face {
    int number;
    struct affine lens; // From the camera's frame to (u z, v z, z); or (u, v, z) if orthographic.
    struct rectangle samples;
    float reach;           // No small triangle that holds a sample has a larger coordinate.
    float focal, tilt;     // The second times a plane's slopes bounds how edge-on it is.
    float slope;           // The most that a coordinate within `reach` is, for a z of 1.
    float least_z, most_z; // Of a sample's direction.
};

// The left, top, minus right and minus bottom of some pixels, so that a union is a minimum.
typedef int16_t cell __attribute__((vector_size(8), may_alias));

SIMD_INLINE cell cell_union(cell a, cell b)
{
    return (cell){MIN(a[0], b[0]), MIN(a[1], b[1]), MIN(a[2], b[2]), MIN(a[3], b[3])};
}

// Where the samples of a curved lens lie, and which of them lie where.
struct lens_grid {
    float *u, *v, *z; // For each sample; z is of its direction, on its face.
    int32_t *faces;   // For each pixel; -1 if it has no ray.
    unsigned present; // A bit for each face that has a sample.

    // For the face in hand.
    float *tiles[4]; // The sides of the rectangle that holds each tile's samples.
    int tiles_across, tile_count;
    float per_cell;
    int cells_across, cells_down;
};

// The item in hand, on the face in hand.
struct projection {
    const struct draw_item *item;
    uint32_t number, first_primitive;
    const float *positions;
    const uint32_t *triangles;
    float origin[3], stretch;
    // From a position less `origin`: as the face's lens, and how far it is into the view's bounds.
    float rows[4][4];
    struct affine exact; // The first three, from the position itself.

    // Bounds on the error of a vertex, as in vertex_error.
    float by_extent[2][2], by_distance[2][2];
    float z_error, reach_error;
    float coincide; // How far a face may be from one of this item's, and be coplanar.
    float facing;   // Triangles whose area has this sign are culled; 0 for none.
    float eye[4];   // Homogeneous, in the mesh's frame less `origin`; for culling whole clusters.
    bool has_eye, bounded, cut_out;
};

// A triangle's plane in the camera's frame.
struct exact_plane {
    uint32_t primitive;
    const struct draw_item *item;
    struct vec3 normal; // Of unit length, and towards the front.
    double distance;
};

struct raster_pass {
    struct raster_band *band;
    const struct raster_view *view;
    const struct camera *camera;
    float *nearness;
    uint32_t *primitives;
    int stride, planes;
    const float (*offsets)[2];
    bool curved, orthographic, blended;
    float near, far; // As nearness.
    float caution;   // A factor on every slack: 0 for shadows, where it is all one who wins.
    int middle;      // The band's column at which u is 0.

    struct lens_grid grid;
    struct face face;
    struct projection projection;

    uint32_t queue[QUEUED_TRIANGLES + 2 * SIMD_LANES]; // Triangles that may hold a sample.
    int queued;
    struct { // Samples that double precision has to settle.
        uint32_t samples[QUEUED_DOUBTS + 2 * SIMD_LANES],
            primitives[QUEUED_DOUBTS + 2 * SIMD_LANES];
        float u[QUEUED_DOUBTS + 2 * SIMD_LANES], v[QUEUED_DOUBTS + 2 * SIMD_LANES];
        int count;
    } doubts;
    struct exact_plane planes_seen[2]; // The latest challenger's, and the latest holder's.
};

// A triangle, for drawing by spans. Its functions are a du + b dv + c, from `origin`.
struct span_setup {
    float origin[2];
    float edges[5][3]; // Over 1 is inside and under -1 is outside. The last two are the bounds'.
    float nearness[3];
    float relative, absolute; // How far apart two nearnesses must be to be told apart.
    float least; // Under this size a nearness is not precise; infinite if no sample is ever sure.
    // 1 / the most slack that any sample needs, if all are precise and none is clipped; otherwise
    // 0.
    float per_slack;
    bool bounded;
    uint32_t primitive;
    struct rectangle extent;
};

#define clusters_draw FOR_THIS_CPU(clusters_draw)
#define triangles_cull FOR_THIS_CPU(triangles_cull)
#define triangles_queue FOR_THIS_CPU(triangles_queue)
#define triangles_flush FOR_THIS_CPU(triangles_flush)
#define spans_draw FOR_THIS_CPU(spans_draw)
#define spans_draw_large FOR_THIS_CPU(spans_draw_large)
#define spans_are_hidden FOR_THIS_CPU(spans_are_hidden)
#define exact_flush FOR_THIS_CPU(exact_flush)
#define exact_contest FOR_THIS_CPU(exact_contest)
#define lens_grid_place FOR_THIS_CPU(lens_grid_place)
#define lens_grid_index FOR_THIS_CPU(lens_grid_index)
#define lens_grid_find FOR_THIS_CPU(lens_grid_find)

// Queues the triangles of the clusters that may be seen.
void clusters_draw(struct raster_pass *pass);

// Queues those that may hold a sample, of the vectors from `first` on that have a bit.
void triangles_cull(struct raster_pass *pass, uint32_t first, unsigned vectors);
void triangles_queue(struct raster_pass *pass, uint32_t first, uint32_t end);
void triangles_flush(struct raster_pass *pass);

void spans_draw(struct raster_pass *pass, const struct span_setup *setup);
void spans_draw_large(struct raster_pass *pass, uint32_t primitive); // It makes its own set-up.

// Whether all samples within a rectangle already see something nearer.
bool spans_are_hidden(const struct raster_pass *pass, struct rectangle extent, float nearness);

void exact_flush(struct raster_pass *pass);

// For a sample that is on the primitive, and as near as what it holds for all that floats can say.
void exact_contest(struct raster_pass *pass, uint32_t sample, uint32_t primitive, float nearness);

void lens_grid_place(struct raster_pass *pass);

// Sets the face's `samples` and its bounds on z, and the grid's tiles and cells.
void lens_grid_index(struct raster_pass *pass);

// Pixels of the band, which hold all samples within a rectangle. False if it is large.
bool lens_grid_find(const struct raster_pass *pass, struct rectangle extent,
                    struct pixel_box *pixels);

// The axes of a face are these of the camera's, in turn; the last two may be reversed.
static inline struct affine face_axes(int number)
{
    int axis = (number / 2 + 2) % 3;
    struct affine axes = {0};
    axes.m[0][(axis + 1) % 3] = 1;
    axes.m[1][(axis + 2) % 3] = axes.m[2][axis] = number % 2 ? -1 : 1;
    return axes;
}

// For a vertex at 1 / `inverse`: of u and v with `which` 0, and of z, as a share of it, with 1.
SIMD_INLINE vfloat vertex_error(const struct projection *projection, int which, vfloat inverse)
{
    const float *extent = projection->by_extent[which], *distance = projection->by_distance[which];
    return vmin(vmad(inverse, extent[1], vsplat(extent[0])),
                vmad(inverse, distance[1], vsplat(distance[0])));
}

SIMD_INLINE vfloat along_row(const float row[4], const vfloat point[3])
{
    return vmad(point[0], row[0], vmad(point[1], row[1], vmad(point[2], row[2], vsplat(row[3]))));
}

// Whether each rectangle may hold a sample: left, top, right and bottom.
SIMD_INLINE vint holds_sample(const struct raster_pass *pass, const vfloat sides[4])
{
    const struct rectangle *all = &pass->face.samples;
    vfloat left = vmax(sides[0], vsplat(all->left)), top = vmax(sides[1], vsplat(all->top));
    vfloat right = vmin(sides[2], vsplat(all->right)), bottom = vmin(sides[3], vsplat(all->bottom));
    if (pass->curved) {
        return (left <= right) & (top <= bottom);
    }
    if (pass->planes == 1) {
        return (vceil(left) <= right) & (vceil(top) <= bottom);
    }
    vint any = {0};
    for (int plane = 0; plane < pass->planes; plane++) {
        const float *offset = pass->offsets[plane];
        any |= (vceil(left - offset[0]) + offset[0] <= right) &
               (vceil(top - offset[1]) + offset[1] <= bottom);
    }
    return any;
}

SIMD_INLINE void pass_keep(struct raster_pass *pass, uint32_t sample, uint32_t primitive,
                           float nearness)
{
    if (pass->blended) {
        ARRAY_PUSH(pass->band->unsorted, (struct raster_fragment){sample, primitive, nearness});
    } else {
        pass->nearness[sample] = nearness;
        pass->primitives[sample] = primitive;
    }
}

// The depth test, for a sample that is on the primitive.
SIMD_INLINE void pass_test(struct raster_pass *pass, uint32_t sample, uint32_t primitive,
                           float nearness, float slack)
{
    float held = pass->nearness[sample];
    if (nearness - slack > held) {
        pass_keep(pass, sample, primitive, nearness);
    } else if (nearness + slack >= held) {
        exact_contest(pass, sample, primitive, nearness);
    }
}

SIMD_INLINE void pass_doubt(struct raster_pass *pass, unsigned bits, vint samples, vint primitives,
                            vfloat u, vfloat v)
{
    int count = pass->doubts.count;
    vcompress(pass->doubts.samples + count, samples, bits);
    vcompress(pass->doubts.primitives + count, primitives, bits);
    vcompress(pass->doubts.u + count, (vint)u, bits);
    vcompress(pass->doubts.v + count, (vint)v, bits);
    pass->doubts.count += __builtin_popcount(bits);
    if (pass->doubts.count >= QUEUED_DOUBTS) {
        exact_flush(pass);
    }
}
