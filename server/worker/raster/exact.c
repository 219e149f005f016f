// Settles in double precision what single precision left in doubt.
#include "worker/frame/alpha_test.h"
#include "worker/plan/coplanar.h"
#include "worker/raster/pass.h"

// The fill rule: a sample's ray passes this far to its right, and half as far below it.
#define NUDGE 2e-7

SIMD_INLINE vint is_negative(vdouble value)
{
    return vto_float(value * 1e12) < 0;
}

SIMD_INLINE vint is_within_bounds(const struct raster_pass *pass, vdouble u, vdouble v, vdouble z)
{
    const struct view_bounds *bounds = pass->view->params.bounds;
    struct affine from_face = affine_inverse(&pass->face.lens);
    double row[4];
    for (int i = 0; i < 4; i++) {
        row[i] = vec3_dot(bounds->beyond.normal, affine_column(&from_face, i));
    }
    vdouble across = row[0] * u + row[1] * v;
    vdouble into =
        (pass->orthographic ? across : across * z) + row[2] * z + row[3] - bounds->beyond.offset;
    return ~(is_negative(into - bounds->least) | is_negative(bounds->most - into));
}

// Space is sheared so that each ray is the z axis. Neighbours then work out the very same product
// for the edge that they share: Woop and others, "Watertight Ray/Triangle Intersection", 2013.
static void settle(struct raster_pass *pass, int first, int count)
{
    const struct projection *projection = &pass->projection;
    const uint32_t *samples = pass->doubts.samples + first,
                   *primitives = pass->doubts.primitives + first;
    vint triangles = vgather(pass->band->triangles.items, viload(primitives)), vertices[3];
    vdouble u = vto_double(vload(pass->doubts.u + first)) + NUDGE, x[3], y[3], z[3], weights[3];
    vdouble v = vto_double(vload(pass->doubts.v + first)) + NUDGE / 2;
    for (int k = 0; k < 3; k++) {
        vfloat own[4];
        vertices[k] = vgather(projection->triangles + k, 3 * triangles);
        vgather4(projection->positions, 3 * vertices[k], own);
        vdouble point[3] = {vto_double(own[0]), vto_double(own[1]),
                            vto_double(own[2]) +
                                vto_double(vturn(vsplat(projection->stretch), own[2]))};
        vdouble on_face[3];
        for (int i = 0; i < 3; i++) {
            const double *row = projection->exact.m[i];
            on_face[i] = row[0] * point[0] + row[1] * point[1] + row[2] * point[2] + row[3];
        }
        z[k] = on_face[2];
        x[k] = on_face[0] - (pass->orthographic ? u : u * z[k]);
        y[k] = on_face[1] - (pass->orthographic ? v : v * z[k]);
    }
    vint positive = {0}, negative = {0};
    for (int k = 0; k < 3; k++) {
        weights[k] = x[(k + 1) % 3] * y[(k + 2) % 3] - y[(k + 1) % 3] * x[(k + 2) % 3];
        negative |= is_negative(weights[k]);
        positive |= is_negative(-weights[k]);
    }
    vint met = (vlanes() < count) & (positive ^ negative);
    met &= projection->facing == 0 ? met : projection->facing > 0 ? negative : positive;
    if (!vbits(met)) {
        return;
    }
    vdouble per_sum = 1 / (weights[0] + weights[1] + weights[2]);
    for (int k = 0; k < 3; k++) {
        weights[k] *= per_sum;
    }
    vdouble depth = weights[0] * z[0] + weights[1] * z[1] + weights[2] * z[2], range = depth;
    if (pass->curved) {
        range /= vto_double((vfloat)vgather(pass->grid.z, viload(samples)));
    }
    met &= ~(is_negative(range - pass->camera->near) | is_negative(pass->camera->far - range));
    if (projection->bounded) {
        met &= is_within_bounds(pass, u, v, depth);
    }
    if (projection->cut_out && vbits(met)) {
        const struct draw_item *item = projection->item;
        met &= alpha_test(&item->material, item->mesh, vertices, weights,
                          pass->view->params.shadow ? MATERIAL_SHADOW_ALPHA : MATERIAL_LABEL_ALPHA);
    }
    vfloat nearness = vto_float(pass->orthographic ? -range : 1 / range);
    vfloat slack =
        2 * RASTER_PRECISION * vabs(nearness) +
        (float)(2 * COPLANAR_SEARCH_M) * (pass->orthographic ? vsplat(1) : nearness * nearness);
    EACH_LANE (lane, vbits(met)) {
        pass_test(pass, samples[lane], primitives[lane], nearness[lane], slack[lane]);
    }
}

void exact_flush(struct raster_pass *pass)
{
    int count = pass->doubts.count;
    if (count > 0) {
        vistore(pass->doubts.samples + count, visplat(0));
        vistore(pass->doubts.primitives + count, visplat((int32_t)pass->doubts.primitives[0]));
        pass->doubts.count = 0;
    }
    for (int first = 0; first < count; first += SIMD_LANES) {
        settle(pass, first, count - first);
    }
}

static struct ray ray_of(const struct raster_pass *pass, uint32_t sample)
{
    if (pass->curved) {
        const struct lens_grid *grid = &pass->grid;
        double z = grid->z[sample], scale = z / pass->camera->fx;
        struct affine axes = face_axes(pass->face.number);
        return (struct ray){
            .direction = vec3_add(
                vec3_add(vec3_scale(affine_row(&axes, 0), (grid->u[sample] + NUDGE) * scale),
                         vec3_scale(affine_row(&axes, 1), (grid->v[sample] + NUDGE / 2) * scale)),
                vec3_scale(affine_row(&axes, 2), z))};
    }
    uint32_t row = sample / (uint32_t)pass->stride, plane = row / (uint32_t)pass->band->rows;
    const float *offset = pass->offsets[plane];
    int column = (int)(sample - row * (uint32_t)pass->stride) + pass->view->params.window.left;
    int image_row = (int)(row - plane * (uint32_t)pass->band->rows) + pass->band->top;
    return lens_linear_ray(pass->camera, column + NUDGE + offset[0],
                           image_row + NUDGE / 2 + offset[1]);
}

// `slot` is in `planes_seen`, which spares a large triangle being measured for every sample.
static struct surface_hit meet(struct raster_pass *pass, int slot, uint32_t primitive,
                               const struct ray *ray)
{
    struct exact_plane *plane = &pass->planes_seen[slot];
    if (plane->primitive != primitive) {
        const struct draw_item *item =
            pass->view->items.items[pass->band->items.items[primitive] - 1];
        uint32_t triangle = pass->band->triangles.items[primitive];
        struct vec3 normal = item_normal(item, triangle);
        struct vec3 corner = mesh_position(
            item->mesh, item->mesh->shape.triangles[3 * (size_t)triangle], item->record->stretch);
        *plane = (struct exact_plane){primitive, item, normal,
                                      vec3_dot(normal, affine_point(&item->to_camera, corner))};
    }
    return (struct surface_hit){plane->item, plane->normal,
                                (plane->distance - vec3_dot(plane->normal, ray->origin)) /
                                    vec3_dot(plane->normal, ray->direction)};
}

// Of two faces of one mesh that are back to back, the one that faces the eye is seen.
static double biased_range(const struct surface_hit *hit, const struct ray *ray)
{
    return hit->range * (vec3_dot(hit->normal, ray->direction) < 0 ? 1 - 1e-7 : 1);
}

// An item's nearest triangle is what must prevail over earlier items, in whatever order its
// triangles come. So a sample that it won by a contest remembers from whom.
static bool wins(struct raster_pass *pass, uint32_t sample, uint32_t primitive)
{
    struct raster_band *band = pass->band;
    const struct ray ray = ray_of(pass, sample);
    const struct surface_hit hit = meet(pass, 0, primitive, &ray);
    uint32_t holder = pass->primitives[sample];
    if (holder == 0) {
        return hit.range <= pass->camera->far;
    }
    struct surface_hit held = meet(pass, 1, holder, &ray);
    if (held.item == hit.item) {
        double own = biased_range(&hit, &ray), other = biased_range(&held, &ray);
        if (own != other ? own > other
                         : band->triangles.items[primitive] < band->triangles.items[holder]) {
            return false;
        }
        if (band->upsets.count == 0 || band->upsets.items[sample].winner != holder) {
            return true;
        }
        holder = band->upsets.items[sample].loser;
        held = meet(pass, 1, holder, &ray);
    }
    if (!coplanar_prevails(&hit, &held, ray.direction)) {
        return false;
    }
    if (band->upsets.count == 0) {
        ARRAY_RESIZE(band->upsets, band->primitives.count);
        memset(band->upsets.items, 0, band->upsets.count * sizeof *band->upsets.items);
    }
    band->upsets.items[sample] = (struct raster_upset){primitive, holder};
    return true;
}

void exact_contest(struct raster_pass *pass, uint32_t sample, uint32_t primitive, float nearness)
{
    if (pass->view->params.shadow ? nearness > pass->nearness[sample]
                                  : wins(pass, sample, primitive)) {
        pass_keep(pass, sample, primitive, nearness);
    }
}
