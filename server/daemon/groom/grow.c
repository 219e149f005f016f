// The triangles are laid end to end by area, and each strand takes a random place in its own equal
// share of that line. Every part and triangle so gets its due.
#include "daemon/groom/grow.h"

#include "common/animation/pose.h"
#include "core/base/random.h"
#include "daemon/groom/tubes.h"

enum { MOST_TRIANGLES = 1 << 26 }; // As placed, since each of them is visited.

#define LEAST_RISE 0.1 // Away from the surface, however much a strand droops.

// One part of the base at rest.
struct scalp {
    const struct model_part *part;
    const struct model_mesh *mesh;
    const uint32_t *triangles;
    ARRAY(float) positions, normals;
    struct affine to_object, turn; // For those two.
};

struct grower {
    const struct groom *groom;
    const struct model *base;
    struct builder *builder;
    struct pose *rest;
    struct scalp scalp;
    struct groom_tubes tubes;
    struct vec3 *points;
    double total_area, passed_area;
    uint32_t grown;
    uint64_t stream; // Of the next strand, as is `place`.
    double place;
};

struct influence {
    uint16_t joint;
    double weight;
};

static void load_scalp(struct grower *grower, uint32_t part)
{
    const struct model *base = grower->base;
    const struct model_part *parts = model_items(base, base->parts);
    const struct model_mesh *meshes = model_items(base, base->meshes);
    struct scalp *scalp = &grower->scalp;
    scalp->part = &parts[part];
    scalp->mesh = &meshes[scalp->part->mesh];
    scalp->triangles = model_items(base, scalp->mesh->triangles);

    size_t floats = 3 * scalp->mesh->positions.count;
    ARRAY_RESIZE(scalp->positions, floats);
    ARRAY_RESIZE(scalp->normals, floats);
    pose_deform(grower->rest, part, scalp->positions.items, scalp->normals.items);
    for (size_t i = 2; i < floats; i += 3) {
        float *z = &scalp->positions.items[i];
        *z += grower->groom->stretch * (float)ORDER_OF(*z, 0);
    }
    struct affine to_file = pose_part_transform(grower->rest, part);
    scalp->to_object = affine_multiply(&grower->groom->to_object, &to_file);
    scalp->turn = affine_for_normals(&scalp->to_object);
}

static struct vec3 corner_of(const float *values, const uint32_t *triangle, size_t corner)
{
    return vec3_from_floats(&values[3 * (size_t)triangle[corner]]);
}

// In the object's frame: towards the front, and as long as the triangle's area.
static struct vec3 area_vector(const struct scalp *scalp, const uint32_t *triangle)
{
    const float *positions = scalp->positions.items;
    struct vec3 first = corner_of(positions, triangle, 0);
    struct vec3 twice = vec3_cross(vec3_sub(corner_of(positions, triangle, 1), first),
                                   vec3_sub(corner_of(positions, triangle, 2), first));
    return vec3_scale(affine_direction(&scalp->turn, twice), 0.5);
}

static struct vec3 interpolate(const float *values, const uint32_t *triangle,
                               const double barycentrics[3])
{
    struct vec3 sum = {0};
    for (size_t i = 0; i < 3; i++) {
        sum = vec3_add(sum, vec3_scale(corner_of(values, triangle, i), barycentrics[i]));
    }
    return sum;
}

static int compare_heaviest_first(const void *left, const void *right)
{
    const struct influence *a = left, *b = right;
    return a->weight != b->weight ? ORDER_OF(b->weight, a->weight) : ORDER_OF(a->joint, b->joint);
}

// Keeps the four heaviest of the corners' joints.
static void inherit_joints(const struct grower *grower, const uint32_t *triangle,
                           const double barycentrics[3], struct groom_strand *strand)
{
    const uint16_t *joints = model_items(grower->base, grower->scalp.mesh->joints);
    const float *weights = model_items(grower->base, grower->scalp.mesh->weights);
    struct influence all[12] = {0};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        size_t source = 4 * (size_t)triangle[i / 4] + i % 4, slot = 0;
        while (slot < count && all[slot].joint != joints[source]) {
            slot++;
        }
        count = MAX(count, slot + 1);
        all[slot].joint = joints[source];
        all[slot].weight += barycentrics[i / 4] * weights[source];
    }
    memory_sort(all, count, sizeof *all, compare_heaviest_first);
    double sum = all[0].weight + all[1].weight + all[2].weight + all[3].weight;
    for (size_t i = 0; i < 4; i++) {
        strand->joints[i] = all[i].joint;
        strand->weights[i] = (float)(all[i].weight / sum);
    }
}

// Makes the strand follow its root, by undoing what the root's joints do at rest.
static void bind(const struct grower *grower, const uint32_t *triangle,
                 const double barycentrics[3], struct groom_strand *strand)
{
    inherit_joints(grower, triangle, barycentrics, strand);
    struct affine blend = {0};
    for (size_t i = 0; i < 4; i++) {
        struct affine joint =
            builder_joint_at_rest(grower->builder, grower->scalp.part->skin, strand->joints[i]);
        for (size_t cell = 0; cell < 12; cell++) {
            blend.m[cell / 4][cell % 4] += strand->weights[i] * joint.m[cell / 4][cell % 4];
        }
    }
    struct affine to_object = affine_multiply(&grower->groom->to_object, &blend);
    if (isnormal(affine_determinant(&to_object))) {
        strand->to_mesh = affine_inverse(&to_object);
    }
}

static struct vec3 random_direction(uint64_t *stream)
{
    double z = 2 * random_next(stream) - 1, angle = 2 * M_PI * random_next(stream);
    double radius = sqrt(1 - z * z);
    return (struct vec3){radius * cos(angle), radius * sin(angle), z};
}

static void trace(struct grower *grower, struct vec3 root, struct vec3 normal)
{
    const struct groom *groom = grower->groom;
    struct vec3 lean = random_direction(&grower->stream);
    grower->points[0] = root;
    for (size_t i = 0; i < groom->segments; i++) {
        double along = (i + 0.5) / groom->segments;
        double bend = 1 - pow(1 - MIN(groom->droop, 1), 2 * along);
        struct vec3 heading = vec3_add(vec3_scale(normal, 1 - bend), (struct vec3){0, 0, -bend});
        struct vec3 stray = vec3_add(lean, random_direction(&grower->stream));
        heading = vec3_add(heading, vec3_scale(stray, 0.7 * groom->frizz));
        double sinking = MAX(LEAST_RISE - vec3_dot(heading, normal), 0);
        heading = vec3_unit(vec3_add(heading, vec3_scale(normal, sinking)));
        grower->points[i + 1] =
            vec3_add(grower->points[i], vec3_scale(heading, groom->length / groom->segments));
    }
}

static void grow_strand(struct grower *grower, const uint32_t *triangle, struct groom_strand strand)
{
    const struct scalp *scalp = &grower->scalp;
    double out = sqrt(random_next(&grower->stream)), aside = random_next(&grower->stream);
    const double barycentrics[3] = {1 - out, out * (1 - aside), out * aside};
    struct vec3 root = interpolate(scalp->positions.items, triangle, barycentrics);
    struct vec3 normal =
        affine_direction(&scalp->turn, interpolate(scalp->normals.items, triangle, barycentrics));
    strand.scalp = vec3_unit(vec3_length(normal) > 0 ? normal : area_vector(scalp, triangle));
    strand.roll = 2 * M_PI * random_next(&grower->stream);
    if (strand.skinned) {
        bind(grower, triangle, barycentrics, &strand);
    }
    trace(grower, affine_point(&scalp->to_object, root), strand.scalp);
    groom_tubes_add(&grower->tubes, grower->groom, &strand);
}

static void choose_place(struct grower *grower)
{
    grower->stream = random_stream(grower->groom->seed, grower->grown);
    double share = (grower->grown + random_next(&grower->stream)) / grower->groom->count;
    grower->place = MIN(share, 1 - 1e-12) * grower->total_area; // Rounding must lose no strand.
}

static bool grow_part(struct grower *grower, uint32_t part, struct error *err)
{
    load_scalp(grower, part);
    const struct scalp *scalp = &grower->scalp;
    uint32_t node = scalp->part->node, skin = scalp->part->skin;
    bool flattened = !isnormal(affine_determinant(&scalp->to_object));
    if (flattened) { // Its node would flatten the hair too, which stands still instead.
        node = builder_add_node(grower->builder, MODEL_NONE, &affine_identity);
    }
    struct groom_strand strand = {
        .points = grower->points,
        .to_mesh = affine_inverse(flattened ? &grower->groom->to_object : &scalp->to_object),
        .skinned = skin != MODEL_NONE,
    };
    for (size_t i = 0; i < scalp->mesh->triangles.count; i++) {
        const uint32_t *triangle = &scalp->triangles[3 * i];
        grower->passed_area += vec3_length(area_vector(scalp, triangle));
        while (grower->grown < grower->groom->count && grower->place < grower->passed_area) {
            grow_strand(grower, triangle, strand);
            grower->grown++;
            choose_place(grower);
        }
    }
    return groom_tubes_flush(&grower->tubes, grower->builder, node, skin, err);
}

static bool measure(struct grower *grower, struct error *err)
{
    const struct scalp *scalp = &grower->scalp;
    size_t triangles = 0;
    for (uint32_t part = 0; part < grower->base->parts.count; part++) {
        load_scalp(grower, part);
        triangles += scalp->mesh->triangles.count;
        if (triangles > MOST_TRIANGLES) {
            return error_fail(err, ERROR_LIMIT_EXCEEDED,
                              "hair grows on at most %d triangles, counting every instance",
                              MOST_TRIANGLES);
        }
        for (size_t i = 0; i < scalp->mesh->triangles.count; i++) {
            grower->total_area += vec3_length(area_vector(scalp, &scalp->triangles[3 * i]));
        }
    }
    return isnormal(grower->total_area) ||
           error_fail(err, ERROR_INVALID_ARGUMENT, "the object has no area to grow hair on");
}

bool groom_grow(struct builder *builder, const struct groom *groom, const struct model *base,
                struct error *err)
{
    struct grower grower = {
        .groom = groom,
        .base = base,
        .builder = builder,
        .rest = pose_create(),
        .points = memory_zeroed((size_t)groom->segments + 1, sizeof(struct vec3)),
    };
    builder_copy_rig(builder, base);
    pose_evaluate(grower.rest, base, &(struct playback){.clip = POSE_REST}, 0);
    bool ok = measure(&grower, err);
    choose_place(&grower);
    for (uint32_t part = 0; ok && part < base->parts.count; part++) {
        ok = grow_part(&grower, part, err);
    }
    free(grower.scalp.positions.items);
    free(grower.scalp.normals.items);
    free(grower.points);
    pose_destroy(grower.rest);
    return ok;
}
