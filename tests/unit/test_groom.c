#include "daemon/groom/groom.h"
#include "rigs.h"

static const struct vec3 origin = {0, 0, 0}, same = {1, 1, 1};
static const struct playback at_rest = {.clip = POSE_REST};

static struct groom bristles(uint32_t count)
{
    return (struct groom){.to_object = affine_identity,
                          .width = 0.02,
                          .tip_width = 0.02,
                          .count = count,
                          .segments = 1,
                          .length = 0.5};
}

static struct model *triangles(const struct vec3 *scales, size_t count)
{
    struct builder *builder = builder_create();
    for (size_t i = 0; i < count; i++) {
        uint32_t node = rig_node(builder, MODEL_NONE, origin, scales[i]);
        rig_part(builder, rig_triangle(), node, MODEL_NONE);
    }
    return rig_finish(builder);
}

static struct model *bake(struct groom groom, const struct model *base)
{
    struct error err;
    struct model *hair = groom_bake(&groom, base, &err);
    assert_non_null(hair);
    return hair;
}

static struct vec3 ring_middle(struct posed posed, size_t ring)
{
    const struct vec3 *corners = &posed.positions[3 * ring];
    return vec3_scale(vec3_add(corners[0], vec3_add(corners[1], corners[2])), 1 / 3.0);
}

// Positive if the tubes are closed and face outwards.
static double volume(const struct model *hair, struct posed posed)
{
    const uint32_t *corners = model_items(hair, posed.mesh->triangles);
    const struct vec3 *at = posed.positions;
    double sum = 0;
    for (size_t i = 0; i < posed.mesh->triangles.count; i++, corners += 3) {
        sum += vec3_dot(at[corners[0]], vec3_cross(at[corners[1]], at[corners[2]])) / 6;
    }
    return posed.mirrored ? -sum : sum;
}

TEST(given_strands_are_in_the_objects_frame)
{
    struct model *base = triangles(&same, 1);
    struct groom groom = bristles(1);
    groom.to_object = affine_scaling((struct vec3){2, -2, 2});
    groom.points = (float[]){2, 2, 0, 2, 2, 0, 2, 2, 4};
    groom.widths = (float[]){4, 4, 4};
    groom.segments = 2;
    struct model *hair = bake(groom, base);
    struct posed posed = rig_pose(hair, 0, at_rest, 0);
    assert_at(ring_middle(posed, 2), 1, -1, 2);
    assert_near(volume(hair, posed), 2 * 3 * sqrt(3) / 4, 1e-5);
    free(posed.positions);
    free(hair);
    free(base);
}

TEST(hair_grows_by_area_and_outwards_under_any_scale)
{
    const struct vec3 scales[] = {{1, 1, 1}, {3, 1, -5}, {2, 1, 0}};
    const size_t counts[] = {40, 120, 80}; // Few enough for the builder to keep their order.
    struct model *base = triangles(scales, 3), *hair = bake(bristles(240), base);
    for (uint32_t part = 0; part < 3; part++) {
        struct posed posed = rig_pose(hair, part, at_rest, 0);
        double up = part == 1 ? -1 : 1;
        assert_int_equal(posed.mesh->positions.count, 6 * counts[part]);
        assert_at(vec3_sub(ring_middle(posed, 1), ring_middle(posed, 0)), 0, 0, 0.5 * up);
        assert_true(posed.normals[0].z * up > 0.8);
        assert_near(volume(hair, posed) / counts[part], 0.5 * 3 * sqrt(3) / 4 * 1e-4, 1e-8);
        free(posed.positions);
    }
    free(hair);
    free(base);
}

TEST(the_seed_decides)
{
    struct groom groom = bristles(50);
    groom.frizz = groom.droop = 1;
    struct model *base = triangles(&same, 1), *hair = bake(groom, base), *again = bake(groom, base);
    groom.seed = 1;
    struct model *other = bake(groom, base);
    assert_memory_equal(hair, again, hair->size);
    assert_memory_not_equal(hair, other, hair->size);
    free(other);
    free(again);
    free(hair);
    free(base);
}

TEST(hair_follows_the_skin)
{
    struct builder *builder = builder_create();
    struct model_joint joint = {
        rig_node(builder, MODEL_NONE, (struct vec3){0, 0, 1}, (struct vec3){2, 2, 2}),
        affine_identity};
    struct builder_mesh mesh = rig_triangle();
    mesh.joints = (uint16_t[12]){0};
    mesh.weights = (float[]){1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0};
    rig_part(builder, mesh, joint.node, builder_add_skin(builder, &joint, 1));
    rig_channel(builder, joint.node, MODEL_PATH_POSITION, MODEL_CURVE_LINEAR,
                (float[]){0, 0, 1, 0, 0, 5});
    builder_add_clip(builder, "rise");
    struct model *base = rig_finish(builder), *hair = bake(bristles(5), base);
    struct posed posed = rig_pose(hair, 0, (struct playback){.speed = 1}, 1);
    assert_near(ring_middle(posed, 0).z, 3, 1e-6);
    assert_near(ring_middle(posed, 1).z, 3.5, 1e-6);
    free(posed.positions);
    free(hair);
    free(base);
}

TEST(the_stretch_of_a_capsule_is_baked_in)
{
    struct builder *builder = builder_create();
    struct builder_mesh mesh = rig_triangle();
    mesh.positions = (float[]){0, 0, -1, 1, 0, -1, 0, 1, -1};
    rig_part(builder, mesh, rig_node(builder, MODEL_NONE, origin, same), MODEL_NONE);
    struct groom groom = bristles(1);
    groom.stretch = 2;
    struct model *base = rig_finish(builder), *hair = bake(groom, base);
    struct posed posed = rig_pose(hair, 0, at_rest, 0);
    assert_near(ring_middle(posed, 0).z, -3, 1e-6);
    free(posed.positions);
    free(hair);
    free(base);
}

TEST(impossible_grooms_are_refused)
{
    struct model *base = triangles(&origin, 1);
    struct groom groom = bristles(1);
    struct error err;
    assert_null(groom_bake(&groom, base, &err));
    assert_int_equal(err.code, ERROR_INVALID_ARGUMENT);
    groom.count = groom.segments = 1 << 16;
    assert_null(groom_bake(&groom, base, &err));
    assert_int_equal(err.code, ERROR_LIMIT_EXCEEDED);
    free(base);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(given_strands_are_in_the_objects_frame),
        cmocka_unit_test(hair_grows_by_area_and_outwards_under_any_scale),
        cmocka_unit_test(the_seed_decides),
        cmocka_unit_test(hair_follows_the_skin),
        cmocka_unit_test(the_stretch_of_a_capsule_is_baked_in),
        cmocka_unit_test(impossible_grooms_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
