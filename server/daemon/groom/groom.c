#include "daemon/groom/groom.h"

#include <string.h>

#include "daemon/groom/grow.h"
#include "daemon/groom/tubes.h"

#define GOLDEN_ANGLE 2.399963229728653 // Neighbours that are rolled by it do not shade alike.

// The vertices stay in the object's frame, and a node takes them to the file's.
static bool add_given(struct builder *builder, const struct groom *groom, struct error *err)
{
    size_t each = (size_t)groom->segments + 1;
    struct vec3 *points = memory_zeroed(each, sizeof *points);
    struct groom_tubes tubes = {0};
    for (size_t number = 0; number < groom->count; number++) {
        for (size_t i = 0; i < each; i++) {
            points[i] = vec3_from_floats(&groom->points[3 * (number * each + i)]);
        }
        struct groom_strand strand = {
            .points = points,
            .widths = groom->widths ? &groom->widths[number * each] : NULL,
            .roll = GOLDEN_ANGLE * number,
            .to_mesh = affine_identity,
        };
        groom_tubes_add(&tubes, groom, &strand);
    }
    free(points);
    struct affine to_file = affine_inverse(&groom->to_object);
    uint32_t node = builder_add_node(builder, MODEL_NONE, &to_file);
    return groom_tubes_flush(&tubes, builder, node, MODEL_NONE, err);
}

static bool check_groom(const struct groom *groom, struct error *err)
{
    uint64_t segments = (uint64_t)groom->count * groom->segments;
    if (segments == 0) {
        return error_fail(err, ERROR_INVALID_ARGUMENT, "a groom needs a strand of two points");
    }
    if (segments > GROOM_MAX_SEGMENTS) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED, "the groom has %zu segments; it may have %d",
                          (size_t)segments, GROOM_MAX_SEGMENTS);
    }
    return isnormal(affine_determinant(&groom->to_object)) ||
           error_fail(err, ERROR_INVALID_ARGUMENT,
                      "an object with a groom cannot have a size or scale of zero");
}

struct model *groom_bake(const struct groom *groom, const struct model *base, struct error *err)
{
    if (!check_groom(groom, err)) {
        return NULL;
    }
    struct builder *builder = builder_create();
    struct model_material material = builder_default_material();
    memcpy(material.color, groom->color, sizeof groom->color);
    builder_add_material(builder, &material);
    bool ok =
        groom->points ? add_given(builder, groom, err) : groom_grow(builder, groom, base, err);
    struct model *model = ok ? builder_finish(builder, err) : NULL;
    builder_destroy(builder);
    return model;
}
