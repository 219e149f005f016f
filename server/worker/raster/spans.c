// Draws one triangle at a time, a vector of samples in one row at a time.
#include "worker/plan/coplanar.h"
#include "worker/raster/pass.h"

enum {
    FEW_PIXELS = 12
}; // Each way. Finding the rows of such a box would cost more than it spares.

SIMD_INLINE vfloat function_at(const float function[3], vfloat du, vfloat dv)
{
    return vmad(dv, function[1], vmad(du, function[0], vsplat(function[2])));
}

static __attribute__((noinline)) void settle_rest(struct raster_pass *pass, uint32_t primitive,
                                                  int at, unsigned doubtful, unsigned close,
                                                  const vfloat values[4])
{
    EACH_LANE (lane, close) {
        pass_test(pass, (uint32_t)at + lane, primitive, values[2][lane], values[3][lane]);
    }
    if (doubtful) {
        pass_doubt(pass, doubtful, vlanes() + at, visplat((int32_t)primitive), values[0],
                   values[1]);
    }
}

// `at` is the first sample's place, and `pixel` that within its plane.
SIMD_INLINE void draw_span(struct raster_pass *pass, const struct span_setup *setup, bool curved,
                           int at, int pixel, vfloat u, vfloat v)
{
    vfloat du = u - setup->origin[0], dv = v - setup->origin[1];
    vfloat inside =
        vmin(function_at(setup->edges[0], du, dv),
             vmin(function_at(setup->edges[1], du, dv), function_at(setup->edges[2], du, dv)));
    if (setup->bounded) {
        inside = vmin(inside, vmin(function_at(setup->edges[3], du, dv),
                                   function_at(setup->edges[4], du, dv)));
    }
    vint touched = inside > -1;
    vfloat nearness = function_at(setup->nearness, du, dv), size = vabs(nearness);
    vfloat slack = vmad(size, setup->relative, vsplat(setup->absolute));
    if (curved) {
        const struct rectangle *extent = &setup->extent;
        touched &= (viload(pass->grid.faces + pixel) == pass->face.number) & (u >= extent->left) &
                   (u <= extent->right) & (v >= extent->top) & (v <= extent->bottom);
        nearness *= vload(pass->grid.z + at);
        slack *= vload(pass->grid.z + at);
    }
    vfloat held = vload(pass->nearness + at), most = nearness + slack, least = nearness - slack;
    touched &= (most >= held) & (least <= pass->near);
    vint sure = (inside >= 1) & (size >= setup->least) &
                (most < (setup->per_slack > 0 ? INFINITY : pass->near));
    vint won = pass->blended ? visplat(0) : touched & sure & (least > held);
    vstore(pass->nearness + at, vselect(won, nearness, held));
    vistore(pass->primitives + at,
            viselect(won, visplat((int32_t)setup->primitive), viload(pass->primitives + at)));
    unsigned rest = vbits(touched & ~won);
    if (__builtin_expect(rest, 0)) {
        settle_rest(pass, setup->primitive, at, rest & ~vbits(sure), rest & vbits(sure),
                    (vfloat[]){u, v, nearness, slack});
    }
}

static __attribute__((noinline)) void draw_spans_with_care(struct raster_pass *pass,
                                                           const struct span_setup *setup, int at,
                                                           int rows, vfloat u, vfloat v)
{
    for (int row = 0; row < rows; row++, at += pass->stride, v += 1) {
        draw_span(pass, setup, false, at, 0, u, v);
    }
}

// The pixels of a linear lens whose sample at `offset` is within a rectangle.
SIMD_INLINE struct pixel_box pixels_within(const struct raster_pass *pass, struct rectangle extent,
                                           const float offset[2])
{
    const struct rectangle *all = &pass->face.samples;
    return (struct pixel_box){
        (int)ceilf(MIN(MAX(extent.left, all->left), all->right + 1) - offset[0]) + pass->middle,
        (int)ceilf(MIN(MAX(extent.top, all->top), all->bottom + 1) - offset[1]),
        (int)floorf(MAX(MIN(extent.right, all->right), all->left - 1) - offset[0]) + pass->middle,
        (int)floorf(MAX(MIN(extent.bottom, all->bottom), all->top - 1) - offset[1])};
}

// The rows between which the triangle may have samples, in a vector of columns of spans.
SIMD_INLINE void find_rows(const struct span_setup *setup, vfloat du, float shift,
                           struct pixel_box box, vint rows[2])
{
    vfloat first = vsplat((float)box.top), last = vsplat((float)box.bottom);
    for (int i = 0; i < 3; i++) {
        const float *edge = setup->edges[i];
        float most = edge[2] + 2 + MAX(edge[0], 0) * (SIMD_LANES - 1);
        vfloat crossing = vmad(vmad(du, edge[0], vsplat(most)), -1 / edge[1], vsplat(shift));
        vint lower = visplat(signbit(edge[1]) ? -1 : 0);
        last = vselect(lower, vmin(crossing - 0.49f, last), last);
        first = vselect(lower, first, vmax(crossing + 0.49f, first));
    }
    rows[0] = vround(vmin(first, vsplat((float)box.bottom + 1)));
    rows[1] = vround(vmax(last, vsplat(-1)));
}

// The usual case of draw_span, down a column. It leaves what is not plain to that.
SIMD_INLINE void draw_column(struct raster_pass *pass, const struct span_setup *setup, int at,
                             int rows, vfloat u, vfloat v)
{
    const vfloat du = u - setup->origin[0];
    vfloat starts[4], slopes[4];
    for (int i = 0; i < 4; i++) {
        const float *function = i < 3 ? setup->edges[i] : setup->nearness;
        starts[i] = vmad(du, function[0], vsplat(function[2]));
        slopes[i] = vsplat(function[1]);
    }
    float *depths = pass->nearness + at;
    uint32_t *primitives = pass->primitives + at;
    const int stride = pass->stride;
    const float origin = setup->origin[1], per_slack = setup->per_slack;
    const vint primitive = visplat((int32_t)setup->primitive);
    uint64_t rest = 0;
    vfloat down = v;
    for (int row = 0; row < rows; row++, depths += stride, primitives += stride, down += 1) {
        vfloat dv = down - origin, nearness = vfma(dv, slopes[3], starts[3]);
        vfloat inside = vmin(vfma(dv, slopes[0], starts[0]),
                             vmin(vfma(dv, slopes[1], starts[1]), vfma(dv, slopes[2], starts[2])));
        // In units of the errors: how far the sample is from being outside or behind.
        vfloat margin = vmin(inside, (nearness - vload(depths)) * per_slack);
        if (__builtin_expect(vbits_less(vabs(margin), vsplat(1 + 0x1p-23f)), 0)) {
            rest |= 1ull << row;
            continue;
        }
        vstore_where_less(depths, (vint)nearness, vsplat(1), margin);
        vstore_where_less(primitives, primitive, vsplat(1), margin);
    }
    for (; rest; rest &= rest - 1) {
        int row = __builtin_ctzll(rest);
        draw_spans_with_care(pass, setup, at + row * stride, 1, u, v + (float)row);
    }
}

static void draw_on_grid(struct raster_pass *pass, const struct span_setup *restrict setup,
                         int plane)
{
    const float *offset = pass->offsets[plane];
    const struct pixel_box box = pixels_within(pass, setup->extent, offset);
    const vfloat lanes = vto_float(vlanes() - pass->middle) + offset[0];
    if (setup->per_slack > 0 && box.right - box.left < FEW_PIXELS &&
        box.bottom - box.top < FEW_PIXELS) {
        for (int x = box.left & -SIMD_LANES; x <= box.right; x += SIMD_LANES) {
            draw_column(
                pass, setup, plane * (int)pass->band->plane_size + box.top * pass->stride + x,
                box.bottom - box.top + 1, lanes + (float)x, vsplat((float)box.top + offset[1]));
        }
        return;
    }
    vint rows[2];
    for (int left = box.left & -SIMD_LANES; left <= box.right; left += SIMD_LANES * SIMD_LANES) {
        vint columns = vlanes() * SIMD_LANES + left;
        find_rows(setup, vto_float(columns - pass->middle) + offset[0] - setup->origin[0],
                  setup->origin[1] - offset[1], box, rows);
        EACH_LANE (i, vbits((columns <= box.right) & (rows[0] <= rows[1]))) {
            int x = left + (int)i * SIMD_LANES;
            for (int top = rows[0][i]; top <= rows[1][i]; top += 64) {
                int at = plane * (int)pass->band->plane_size + top * pass->stride + x;
                int count = MIN(rows[1][i] - top + 1, 64);
                if (setup->per_slack > 0) {
                    draw_column(pass, setup, at, count, lanes + (float)x,
                                vsplat((float)top + offset[1]));
                } else {
                    draw_spans_with_care(pass, setup, at, count, lanes + (float)x,
                                         vsplat((float)top + offset[1]));
                }
            }
        }
    }
}

static void draw_by_table(struct raster_pass *pass, const struct span_setup *given,
                          struct pixel_box box)
{
    const struct span_setup copy = *given, *setup = &copy;
    for (int plane = 0; plane < pass->planes; plane++) {
        for (int row = box.top; row <= box.bottom; row++) {
            for (int x = box.left & -SIMD_LANES; x <= box.right; x += SIMD_LANES) {
                int pixel = row * pass->stride + x,
                    at = plane * (int)pass->band->plane_size + pixel;
                draw_span(pass, setup, true, at, pixel, vload(pass->grid.u + at),
                          vload(pass->grid.v + at));
            }
        }
    }
}

static void draw_by_tiles(struct raster_pass *pass, const struct span_setup *setup)
{
    const struct lens_grid *grid = &pass->grid;
    const struct rectangle *extent = &setup->extent;
    for (int first = 0; first < grid->tile_count; first += SIMD_LANES) {
        vfloat sides[4];
        for (int i = 0; i < 4; i++) {
            sides[i] = vload(grid->tiles[i] + first);
        }
        vint met = (sides[0] <= extent->right) & (sides[2] >= extent->left) &
                   (sides[1] <= extent->bottom) & (sides[3] >= extent->top);
        for (int i = 0; i < 3 && vbits(met); i++) {
            const float *edge = setup->edges[i];
            met &= function_at(edge, sides[edge[0] > 0 ? 2 : 0] - setup->origin[0],
                               sides[edge[1] > 0 ? 3 : 1] - setup->origin[1]) > -2;
        }
        EACH_LANE (lane, vbits(met)) {
            int left = (first + (int)lane) % grid->tiles_across * TILE_COLUMNS;
            int top = (first + (int)lane) / grid->tiles_across * TILE_ROWS;
            draw_by_table(pass, setup,
                          (struct pixel_box){left, top, left + TILE_COLUMNS - 1,
                                             MIN(top + TILE_ROWS, pass->band->rows) - 1});
        }
    }
}

void spans_draw(struct raster_pass *pass, const struct span_setup *setup)
{
    struct pixel_box box;
    if (!pass->curved) {
        for (int plane = 0; plane < pass->planes; plane++) {
            draw_on_grid(pass, setup, plane);
        }
    } else if (lens_grid_find(pass, setup->extent, &box)) {
        draw_by_table(pass, setup, box);
    } else {
        draw_by_tiles(pass, setup);
    }
}

// From a function of (u, v, 1). Returns how far rounding can put it out within the extent.
static double localise(const struct span_setup *setup, struct vec3 function, struct vec3 *local)
{
    const struct rectangle *extent = &setup->extent;
    *local = function;
    local->z = function.x * setup->origin[0] + function.y * setup->origin[1] + function.z;
    return 0x1p-22 * (fabs(local->x) * (extent->right - extent->left + 2.0) +
                      fabs(local->y) * (extent->bottom - extent->top + 2.0) + fabs(local->z));
}

// False if the whole extent is outside. `noise` is the error that the function has already.
static bool set_edge(struct span_setup *setup, int number, struct vec3 function, double noise)
{
    const struct rectangle *extent = &setup->extent;
    struct vec3 local;
    double error = localise(setup, function, &local) + noise + 1e-300;
    vec3_store(setup->edges[number], vec3_scale(local, 1 / error));
    return local.z + fmax(local.x, 0) * (extent->right - extent->left) +
               fmax(local.y, 0) * (extent->bottom - extent->top) >
           -error;
}

// How far a point is into the view's bounds, times its nearness, is linear on the face.
static bool set_bounds(const struct raster_pass *pass, struct span_setup *setup,
                       struct vec3 nearness)
{
    const struct view_bounds *bounds = pass->view->params.bounds;
    struct affine from_face = affine_inverse(&pass->face.lens);
    struct vec3 normal = bounds->beyond.normal;
    struct vec3 into = {vec3_dot(normal, affine_column(&from_face, 0)),
                        vec3_dot(normal, affine_column(&from_face, 1)),
                        vec3_dot(normal, affine_column(&from_face, 2))};
    double offset = vec3_dot(normal, affine_column(&from_face, 3)) - bounds->beyond.offset;
    bool any = true;
    for (int i = 0; i < 2; i++) {
        double limit = i == 0 ? bounds->least : bounds->most, side = i == 0 ? 1 : -1;
        struct vec3 function = pass->orthographic
                                   ? vec3_sub((struct vec3){into.x, into.y, offset - limit},
                                              vec3_scale(nearness, into.z))
                                   : vec3_add(into, vec3_scale(nearness, offset - limit));
        any &=
            set_edge(setup, 3 + i,
                     isfinite(limit) ? vec3_scale(function, side) : (struct vec3){0, 0, 1}, 1e-12);
    }
    return any;
}

static bool find_extent(const struct raster_pass *pass, const struct vec3 corners[3],
                        struct rectangle *extent)
{
    *extent = pass->face.samples;
    if (corners[0].z > 0 && corners[1].z > 0 && corners[2].z > 0) {
        double u[3], v[3];
        for (int i = 0; i < 3; i++) {
            u[i] = corners[i].x / corners[i].z;
            v[i] = corners[i].y / corners[i].z;
        }
        const double margin = 0.01 + 1e-6 * pass->face.reach;
        extent->left = (float)MAX(extent->left, MIN(u[0], MIN(u[1], u[2])) - margin);
        extent->top = (float)MAX(extent->top, MIN(v[0], MIN(v[1], v[2])) - margin);
        extent->right = (float)MIN(extent->right, MAX(u[0], MAX(u[1], u[2])) + margin);
        extent->bottom = (float)MIN(extent->bottom, MAX(v[0], MAX(v[1], v[2])) + margin);
    }
    return extent->left <= extent->right && extent->top <= extent->bottom;
}

// Homogeneous edge functions need no clipping: Olano and Greer, "Triangle Scan Conversion using 2D
// Homogeneous Coordinates", 1997.
void spans_draw_large(struct raster_pass *pass, uint32_t primitive)
{
    const struct projection *projection = &pass->projection;
    struct vec3 corners[3], edges[3], nearness = {0};
    double depths[3], sizes[3];
    mesh_corners(projection->item->mesh, pass->band->triangles.items[primitive],
                 projection->stretch, corners);
    for (int i = 0; i < 3; i++) {
        corners[i] = affine_point(&projection->exact, corners[i]);
        depths[i] = corners[i].z;
        corners[i].z = pass->orthographic ? 1 : depths[i];
        sizes[i] = fabs(corners[i].x) + fabs(corners[i].y) + fabs(corners[i].z) * pass->face.reach;
    }
    struct span_setup setup = {.primitive = primitive, .bounded = projection->bounded};
    double volume = vec3_dot(
        corners[0], vec3_cross(vec3_sub(corners[1], corners[0]), vec3_sub(corners[2], corners[0])));
    if (!(volume * projection->facing <= 0) || volume == 0 ||
        !find_extent(pass, corners, &setup.extent)) {
        return;
    }
    setup.origin[0] = setup.extent.left;
    setup.origin[1] = setup.extent.top;
    for (int i = 0; i < 3; i++) {
        int next = (i + 1) % 3, last = (i + 2) % 3;
        edges[i] = vec3_cross(corners[next], vec3_sub(corners[last], corners[next]));
        if (!set_edge(&setup, i, vec3_scale(edges[i], copysign(1, volume)),
                      1e-15 * sizes[next] * sizes[last])) {
            return;
        }
        // Measured from the first corner, depths lose nothing to cancellation.
        nearness = vec3_add(nearness, vec3_scale(edges[i], (depths[0] - depths[i]) / volume));
    }
    nearness.z -= depths[0];
    if (!pass->orthographic) {
        nearness = vec3_scale(
            vec3_cross(vec3_sub(corners[1], corners[0]), vec3_sub(corners[2], corners[0])),
            1 / volume);
    }
    if (setup.bounded && !set_bounds(pass, &setup, nearness)) {
        return;
    }
    struct vec3 local;
    double error = localise(&setup, nearness, &local);
    double edge_on = (fabs(local.x) + fabs(local.y)) * pass->face.tilt;
    // Beyond this the plane passes through the eye, for all that a float can tell.
    if (!(edge_on + fabs(local.z) < 1e30)) {
        return;
    }
    vec3_store(setup.nearness, local);
    const double width = setup.extent.right - setup.extent.left,
                 height = setup.extent.bottom - setup.extent.top;
    setup.relative =
        pass->caution *
        (float)(2 * RASTER_PRECISION +
                (pass->orthographic ? 0 : projection->coincide * (edge_on + fabs(local.z))));
    setup.absolute =
        (float)(error + (pass->orthographic ? projection->coincide * (1 + edge_on) : 0));
    setup.least = projection->cut_out ? INFINITY : (float)(error / RASTER_PRECISION);
    // Over the part of the triangle that is within the extent.
    double least = local.z + fmin(local.x, 0) * width + fmin(local.y, 0) * height - error;
    double most = local.z + fmax(local.x, 0) * width + fmax(local.y, 0) * height + error;
    double deepest = MAX(depths[0], MAX(depths[1], depths[2])),
           closest = MIN(depths[0], MIN(depths[1], depths[2]));
    least = MAX(least, pass->orthographic ? -deepest : 1 / deepest);
    most = MIN(most, pass->orthographic ? -closest : closest > 0 ? 1 / closest : INFINITY);
    double slack = 1.01 * (setup.relative * MAX(most, -least) + setup.absolute);
    bool plain = !setup.bounded && !pass->blended && most + 2 * slack < pass->near &&
                 MAX(least, -most) > 1.1 * setup.least + slack;
    setup.per_slack = plain ? (float)(1 / (slack + 1e-30)) : 0;
    spans_draw(pass, &setup);
}

bool spans_are_hidden(const struct raster_pass *pass, struct rectangle extent, float nearness)
{
    struct pixel_box box = {0};
    if (pass->curved && !lens_grid_find(pass, extent, &box)) {
        return false;
    }
    for (int plane = 0; plane < pass->planes; plane++) {
        box = pass->curved ? box : pixels_within(pass, extent, pass->offsets[plane]);
        for (int x = box.left & -SIMD_LANES; x <= box.right; x += SIMD_LANES) {
            vint within = (vlanes() + x >= box.left) & (vlanes() + x <= box.right), open = {0};
            int at = plane * (int)pass->band->plane_size + box.top * pass->stride + x;
            for (int row = box.top; row <= box.bottom; row++, at += pass->stride) {
                if (pass->curved) {
                    vfloat u = vload(pass->grid.u + at), v = vload(pass->grid.v + at);
                    open |= (u >= extent.left) & (u <= extent.right) & (v >= extent.top) &
                            (v <= extent.bottom) &
                            (vload(pass->nearness + at) <= nearness * vload(pass->grid.z + at));
                } else {
                    open |= vload(pass->nearness + at) <= nearness;
                }
            }
            if (vbits(open & within)) {
                return false;
            }
        }
    }
    return true;
}
