#include "worker/gl/fine/raster.h"

#include "core/base/simd.h"

enum {
    SUBPIXEL_BITS = 8,
    SUBPIXELS = 1 << SUBPIXEL_BITS,
    QUEUED = 512,
    MOST_PENDING = 16 * FINE_LANES
};

// Pixels that triangles cover. They queue, so that no branch depends on which those are.
struct fragments {
    size_t count;
    uint32_t places[QUEUED + FINE_LANES]; // Row << 16 | column.
    uint32_t depths[QUEUED + FINE_LANES], serials[QUEUED + FINE_LANES];
};

struct rasteriser {
    struct fine_job job;
    struct instance_attributes instance;
    struct fine_target target;
    float half_width, half_height;
    float to_pixels[3][4]; // As instance.clip, but to (u z, v z, z).
    fine_leftovers *leftovers;
    struct fragments fragments;
};

static void merge(struct fragments *fragments, const struct fine_target *target)
{
    uint64_t *keys = target->keys;
    uint8_t *touched = target->touched;
    const size_t columns = (size_t)target->block_columns;
    for (size_t i = 0, count = fragments->count; i < count; i++) {
        size_t row = fragments->places[i] >> 16, column = fragments->places[i] & 0xffff;
        size_t block = row / FINE_BLOCK * columns + column / FINE_BLOCK;
        uint64_t *key =
            &keys[block * FINE_BLOCK_PIXELS + row % FINE_BLOCK * FINE_BLOCK + column % FINE_BLOCK];
        uint64_t own = (uint64_t)fragments->depths[i] << 32 | fragments->serials[i];
        *key = MAX(*key, own);
        touched[block] = 1;
    }
    fragments->count = 0;
}

// For each set of lanes, their numbers as bytes.
static uint64_t packings[1 << FINE_LANES];

__attribute__((constructor, target("no-avx"))) static void list_packings(void)
{
    for (unsigned chosen = 0; chosen < COUNT_OF(packings); chosen++) {
        for (unsigned lane = FINE_LANES; lane-- > 0;) {
            packings[chosen] = chosen >> lane & 1 ? packings[chosen] << 8 | lane : packings[chosen];
        }
    }
}

static inline void store_packed(uint32_t *to, vint values, __m256i packing)
{
    _mm256_storeu_si256((__m256i *)to, _mm256_permutevar8x32_epi32((__m256i)values, packing));
}

static inline vfloat row_times(const float row[4], const vfloat p[3], bool forwards)
{
    return forwards ? p[0] * row[0] + p[1] * row[1] + p[2] * row[2] + row[3]
                    : row[3] + p[2] * row[2] + p[1] * row[1] + p[0] * row[0];
}

struct clip_corner {
    vfloat x, y, w;
};

static inline struct clip_corner to_clip(const struct rasteriser *rasteriser,
                                         const float position[3][FINE_LANES], bool forwards)
{
    const struct instance_attributes *instance = &rasteriser->instance;
    vfloat p[3];
    for (int axis = 0; axis < 3; axis++) {
        p[axis] = vload(position[axis]) - instance->origin[axis];
    }
    return (struct clip_corner){row_times(instance->clip[0], p, forwards),
                                row_times(instance->clip[1], p, forwards),
                                row_times(instance->clip[2], p, forwards)};
}

static inline vfloat to_window(vfloat value, float half, int arithmetic)
{
    return arithmetic & FINE_ROUNDS_TWICE ? value * half + half
                                          : vfma(value, vsplat(half), vsplat(half));
}

static void leave(struct rasteriser *rasteriser, const struct fine_leaf *leaf, unsigned chosen)
{
    for (; chosen; chosen &= chosen - 1) {
        ARRAY_PUSH(*rasteriser->leftovers, leaf->triangles[__builtin_ctz(chosen)]);
    }
}

static vint wholly_outside(const struct clip_corner c[3], float near)
{
    vint beyond[5] = {~(vint){0}, ~(vint){0}, ~(vint){0}, ~(vint){0}, ~(vint){0}};
    for (int i = 0; i < 3; i++) {
        beyond[0] &= c[i].x > c[i].w, beyond[1] &= -c[i].x > c[i].w;
        beyond[2] &= c[i].y > c[i].w, beyond[3] &= -c[i].y > c[i].w;
        beyond[4] &= c[i].w < near;
    }
    return beyond[0] | beyond[1] | beyond[2] | beyond[3] | beyond[4];
}

// Eight triangles in the window.
struct triangles {
    vfloat x[3], y[3], z[3];
    vint fixed_x[3], fixed_y[3];   // In subpixels, with pixel centres at whole pixels.
    vint left, top, columns, rows; // The pixels that each may cover; the last two are less one.
    vint area;
};

// Depth at a pixel is origin + across * column + down * row.
struct depth_planes {
    vfloat origin, across, down;
};

static inline struct depth_planes depth_planes_of(const struct triangles *t)
{
    // The driver turns a clockwise triangle by exchanging its first two corners.
    vint turned = t->area < 0;
    vfloat x0 = vselect(turned, t->x[1], t->x[0]), x1 = vselect(turned, t->x[0], t->x[1]);
    vfloat y0 = vselect(turned, t->y[1], t->y[0]), y1 = vselect(turned, t->y[0], t->y[1]);
    vfloat z0 = vselect(turned, t->z[1], t->z[0]), z1 = vselect(turned, t->z[0], t->z[1]);
    vfloat dx01 = x0 - x1, dy01 = y0 - y1, dz01 = z0 - z1;
    vfloat dx20 = t->x[2] - x0, dy20 = t->y[2] - y0, dz20 = t->z[2] - z0;
    vfloat per_area = 1 / (dx01 * dy20 - dy01 * dx20);
    vfloat across = dz01 * (dy20 * per_area) - dz20 * (dy01 * per_area);
    vfloat down = dz20 * (dx01 * per_area) - dz01 * (dx20 * per_area);
    return (struct depth_planes){z0 - (across * (x0 - 0.5f) + down * (y0 - 0.5f)), across, down};
}

static inline void cover(struct rasteriser *rasteriser, const struct triangles *t, vint serials)
{
    vint across[3], down[3], row_start[3];
    for (int i = 0; i < 3; i++) {
        int next = (i + 1) % 3;
        vint dy =
            (vint)_mm256_sign_epi32((__m256i)(t->fixed_y[i] - t->fixed_y[next]), (__m256i)t->area);
        vint dx =
            (vint)_mm256_sign_epi32((__m256i)(t->fixed_x[i] - t->fixed_x[next]), (__m256i)t->area);
        // A centre exactly on an edge belongs to the triangle on one side of it.
        vint owns_edge = (dy < 0) | ((dy == 0) & (dx > 0));
        row_start[i] = dy * (t->fixed_x[i] - t->left * SUBPIXELS) -
                       dx * (t->fixed_y[i] - t->top * SUBPIXELS) + ~owns_edge;
        across[i] = -dy * SUBPIXELS;
        down[i] = dx * SUBPIXELS;
    }
    struct depth_planes plane = depth_planes_of(t);
    struct fragments *fragments = &rasteriser->fragments;
    size_t count = fragments->count;
    vint first = t->top << 16 | t->left;
    for (int row = 0; vbits(t->rows >= row); row++) {
        vint a = row_start[0], b = row_start[1], c = row_start[2], place = first + (row << 16);
        vint left = t->columns | (t->rows < row);
        vfloat x = vto_float(t->left), y = vto_float(t->top + row);
        do {
            unsigned chosen = ~vbits(a | b | c | left) & 0xff;
            vfloat depth = vclamp(vfma(plane.down, y, vfma(plane.across, x, plane.origin)), 0, 1);
            __m256i packing =
                _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)&packings[chosen]));
            store_packed(fragments->places + count, place, packing);
            store_packed(fragments->depths + count, (vint)depth, packing);
            store_packed(fragments->serials + count, serials, packing);
            count += (size_t)__builtin_popcount(chosen);
            a += across[0], b += across[1], c += across[2];
            place += 1, x += 1, left -= 1;
        } while (vbits(left) != 0xff);
        if (count > QUEUED - FINE_LANES * (FINE_SPAN + 1)) {
            fragments->count = count;
            merge(fragments, &rasteriser->target);
            count = 0;
        }
        row_start[0] += down[0], row_start[1] += down[1], row_start[2] += down[2];
    }
    fragments->count = count;
}

static vint on_facets(const uint8_t *facets, const struct fine_leaf *leaf)
{
    vint flat;
    for (int lane = 0; lane < FINE_LANES; lane++) {
        flat[lane] = -(facets[leaf->triangles[lane]] != MODEL_NO_FACET);
    }
    return flat;
}

static inline void draw_leaf(struct rasteriser *rasteriser, const struct fine_leaf *leaf)
{
    const int arithmetic = rasteriser->job.arithmetic;
    const struct fine_job *job = &rasteriser->job;
    struct clip_corner clip[3];
    struct triangles t;
    vint whole = ~(vint){0};
    for (int i = 0; i < 3; i++) {
        struct clip_corner c = clip[i] =
            to_clip(rasteriser, leaf->corners[i], arithmetic & FINE_SUMS_FORWARDS);
        whole &= vmax(vmax(vsplat(job->near), vabs(c.x)), vabs(c.y)) <= c.w;
        vfloat per_w = 1 / c.w;
        t.x[i] = to_window(c.x * per_w, rasteriser->half_width, arithmetic);
        t.y[i] = to_window(c.y * per_w, rasteriser->half_height, arithmetic);
        t.z[i] = job->near * per_w;
    }
    if (vbits(whole) != 0xff) {
        leave(rasteriser, leaf, vbits(~whole & ~wholly_outside(clip, job->near)));
    }
    for (int i = 0; i < 3; i++) {
        t.fixed_x[i] = vround((t.x[i] - 0.5f) * (float)SUBPIXELS) & whole;
        t.fixed_y[i] = vround((t.y[i] - 0.5f) * (float)SUBPIXELS) & whole;
    }
    const vint *x = t.fixed_x, *y = t.fixed_y;
    t.left = (vimin(vimin(x[0], x[1]), x[2]) + (SUBPIXELS - 1)) >> SUBPIXEL_BITS;
    t.top = (vimin(vimin(y[0], y[1]), y[2]) + (SUBPIXELS - 1)) >> SUBPIXEL_BITS;
    t.columns = (vimax(vimax(x[0], x[1]), x[2]) >> SUBPIXEL_BITS) - t.left;
    t.rows = (vimax(vimax(y[0], y[1]), y[2]) >> SUBPIXEL_BITS) - t.top;
    vint kept = whole & ((t.columns | t.rows) >= 0), theirs = vimax(t.columns, t.rows) >= FINE_SPAN;
    if (job->triangle_facets && vbits(kept)) {
        theirs |= on_facets(job->triangle_facets, leaf);
    }
    leave(rasteriser, leaf, vbits(kept & theirs));
    kept &= ~theirs;
    for (int i = 0; i < 3; i++) { // So that nothing below can overflow.
        t.fixed_x[i] &= kept, t.fixed_y[i] &= kept;
    }
    t.area = (x[0] - x[1]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[0] - y[1]);
    kept &= (t.area != 0) &
            ((vint)_mm256_sign_epi32((__m256i)t.area, _mm256_set1_epi32(job->hidden_side)) <= 0);
    if (vbits(kept)) {
        t.rows |= ~kept;
        t.left &= kept, t.top &= kept;
        cover(rasteriser, &t,
              (vint)_mm256_add_epi32(_mm256_loadu_si256((const void *)leaf->triangles),
                                     _mm256_set1_epi32((int)job->first_serial)));
    }
}

static inline vfloat reach_along(const vfloat row[3], const struct fine_node *node)
{
    return vfma(vabs(row[0]), vload(node->half[0]),
                vfma(vabs(row[1]), vload(node->half[1]), vabs(row[2]) * vload(node->half[2])));
}

// The children whose boxes may hold a pixel centre.
static inline unsigned sift(const struct rasteriser *rasteriser, const struct fine_node *node)
{
    const float(*rows)[4] = rasteriser->to_pixels;
    vfloat p[3], middle[3];
    for (int axis = 0; axis < 3; axis++) {
        p[axis] = vload(node->centre[axis]) - rasteriser->instance.origin[axis];
    }
    for (int i = 0; i < 3; i++) {
        middle[i] = row_times(rows[i], p, false);
    }
    vfloat deep =
        reach_along((vfloat[]){vsplat(rows[2][0]), vsplat(rows[2][1]), vsplat(rows[2][2])}, node);
    vfloat per_middle = 1 / middle[2], per_nearest = 1 / (middle[2] - deep);
    vint seen = ~(vint){0};
    for (int i = 0; i < 2; i++) {
        vfloat pixel = middle[i] * per_middle, row[3];
        for (int axis = 0; axis < 3; axis++) {
            row[axis] = rows[i][axis] - pixel * rows[2][axis];
        }
        vfloat reach = (reach_along(row, node) * 1.0001f + rasteriser->job.rounding) * per_nearest +
                       1.0f / 128;
        int size = i == 0 ? rasteriser->target.width : rasteriser->target.height;
        seen &=
            ~(vceil(vmax(pixel - reach, vsplat(0))) > vmin(pixel + reach, vsplat((float)size - 1)));
    }
    float near = rasteriser->job.near;
    vint ahead = middle[2] - deep > 1.01f * near, behind = middle[2] + deep < 0.5f * near;
    return vbits((seen | ~ahead) & ~behind) & ((1u << node->count) - 1);
}

static void draw_tree(struct rasteriser *rasteriser)
{
    const struct fine_tree *tree = rasteriser->job.tree;
    uint32_t pending[MOST_PENDING] = {0};
    for (size_t count = 1; count > 0;) {
        const struct fine_node *node = &tree->nodes[pending[--count]];
        for (unsigned chosen = sift(rasteriser, node); chosen;) {
            // Either way round, the leaves are then met in the order of their addresses.
            int lane = node->of_leaves ? __builtin_ctz(chosen) : 31 - __builtin_clz(chosen);
            chosen &= ~(1u << lane);
            if (node->of_leaves) {
                draw_leaf(rasteriser, &tree->leaves[node->first + (uint32_t)lane]);
            } else {
                pending[count++] = node->first + (uint32_t)lane;
            }
        }
    }
}

void fine_rasterise(const struct fine_job *job, const struct fine_target *target,
                    fine_leftovers *leftovers)
{
    struct rasteriser rasteriser;
    rasteriser.job = *job;
    rasteriser.instance = *job->instance;
    rasteriser.target = *target;
    rasteriser.half_width = (float)target->width / 2;
    rasteriser.half_height = (float)target->height / 2;
    rasteriser.leftovers = leftovers;
    rasteriser.fragments.count = 0;
    const float(*clip)[4] = job->instance->clip;
    for (int i = 0; i < 4; i++) {
        rasteriser.to_pixels[0][i] =
            (clip[0][i] + clip[2][i]) * rasteriser.half_width - clip[2][i] / 2;
        rasteriser.to_pixels[1][i] =
            (clip[1][i] + clip[2][i]) * rasteriser.half_height - clip[2][i] / 2;
        rasteriser.to_pixels[2][i] = clip[2][i];
    }
    draw_tree(&rasteriser);
    merge(&rasteriser.fragments, target);
}
