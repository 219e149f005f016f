#include "daemon/groom/tubes.h"

#include <string.h>

#include "core/base/basis.h"

// Tubes are thinner than pixels, so their own normals alone would sparkle and hide the shape below.
#define SCALP_SHARE 0.7

#define EXTEND(array, more) \
    (ARRAY_RESIZE(array, (array).count + (more)), (array).items + (array).count - (more))

static struct vec3 unit_or(struct vec3 v, struct vec3 otherwise)
{
    double length = vec3_length(v);
    return length > 1e-6 ? vec3_scale(v, 1 / length) : otherwise;
}

// Halves the bend at a point. Points that repeat keep the direction that there was.
static struct vec3 tangent_at(const struct vec3 *points, size_t i, size_t last, struct vec3 before)
{
    struct vec3 in = vec3_unit(vec3_sub(points[i], points[i > 0 ? i - 1 : 0]));
    struct vec3 out = vec3_unit(vec3_sub(points[MIN(i + 1, last)], points[i]));
    return unit_or(vec3_add(in, out), before);
}

static void add_rings(struct groom_tubes *tubes, const struct groom *groom,
                      const struct groom_strand *strand)
{
    size_t last = groom->segments;
    const struct vec3 *points = strand->points;
    struct affine turn = affine_for_normals(&strand->to_mesh);
    struct vec3 axis =
        unit_or(vec3_unit(vec3_sub(points[last], points[0])), (struct vec3){0, 0, 1});
    axis = tangent_at(points, 0, last, axis);
    struct vec3 across = basis_turn(axis, basis_across(axis), strand->roll);
    for (size_t i = 0; i <= last; i++) {
        // Carrying one spoke along keeps the tube from twisting.
        axis = tangent_at(points, i, last, axis);
        across =
            unit_or(vec3_sub(across, vec3_scale(axis, vec3_dot(across, axis))), basis_across(axis));
        double width = strand->widths
                           ? strand->widths[i]
                           : groom->width + (groom->tip_width - groom->width) * i / groom->segments;
        struct vec3 spokes[3];
        basis_spokes(axis, across, spokes);
        for (size_t side = 0; side < 3; side++) {
            struct vec3 position = vec3_add(points[i], vec3_scale(spokes[side], width / 2));
            struct vec3 normal = vec3_add(vec3_scale(spokes[side], 1 - SCALP_SHARE),
                                          vec3_scale(strand->scalp, SCALP_SHARE));
            vec3_store(EXTEND(tubes->positions, 3), affine_point(&strand->to_mesh, position));
            vec3_store(EXTEND(tubes->normals, 3), vec3_unit(affine_direction(&turn, normal)));
            if (strand->skinned) {
                memcpy(EXTEND(tubes->joints, 4), strand->joints, sizeof strand->joints);
                memcpy(EXTEND(tubes->weights, 4), strand->weights, sizeof strand->weights);
            }
        }
    }
}

static void add_triangle(struct groom_tubes *tubes, bool mirrored, uint32_t a, uint32_t b,
                         uint32_t c)
{
    uint32_t *corners = EXTEND(tubes->triangles, 3);
    corners[0] = a;
    corners[1] = mirrored ? c : b;
    corners[2] = mirrored ? b : c;
}

void groom_tubes_add(struct groom_tubes *tubes, const struct groom *groom,
                     const struct groom_strand *strand)
{
    uint32_t ring = tubes->positions.count / 3;
    bool mirrored = affine_determinant(&strand->to_mesh) < 0;
    add_rings(tubes, groom, strand);
    add_triangle(tubes, mirrored, ring, ring + 2, ring + 1);
    for (uint32_t segment = 0; segment < groom->segments; segment++, ring += 3) {
        for (uint32_t side = 0; side < 3; side++) {
            uint32_t here = ring + side, next = ring + (side + 1) % 3;
            add_triangle(tubes, mirrored, here, next, next + 3);
            add_triangle(tubes, mirrored, here, next + 3, here + 3);
        }
    }
    add_triangle(tubes, mirrored, ring, ring + 1, ring + 2);
}

bool groom_tubes_flush(struct groom_tubes *tubes, struct builder *builder, uint32_t node,
                       uint32_t skin, struct error *err)
{
    if (tubes->triangles.count == 0) {
        return true;
    }
    struct builder_mesh mesh = {
        .vertex_count = tubes->positions.count / 3,
        .triangle_count = tubes->triangles.count / 3,
        .positions = tubes->positions.items,
        .normals = tubes->normals.items,
        .joints = tubes->joints.items,
        .weights = tubes->weights.items,
        .triangles = tubes->triangles.items,
        .derived = true,
    };
    uint32_t index;
    bool ok = builder_add_mesh(builder, &mesh, &index, err);
    if (ok) {
        builder_add_part(builder, "groom", index, node, skin);
    }
    free(tubes->positions.items);
    free(tubes->normals.items);
    free(tubes->weights.items);
    free(tubes->joints.items);
    free(tubes->triangles.items);
    *tubes = (struct groom_tubes){0};
    return ok;
}
