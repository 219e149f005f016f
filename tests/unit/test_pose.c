#include "rigs.h"

static const struct vec3 origin = {0, 0, 0}, same = {1, 1, 1};
static const struct playback once = {.speed = 1}, at_rest = {.clip = POSE_REST};
static const float slide[] = {0, 0, 0, 0, 0, 4};
static const float quarter_turn[] = {0, 0, 0, 1, 0, 0, M_SQRT1_2, M_SQRT1_2};

static struct model *moving(enum model_path path, enum model_curve curve, const float *values)
{
    struct builder *builder = builder_create();
    uint32_t parent = rig_node(builder, MODEL_NONE, origin, same);
    rig_part(builder, rig_triangle(), rig_node(builder, parent, origin, same), MODEL_NONE);
    rig_channel(builder, parent, path, curve, values);
    builder_add_clip(builder, "move");
    return rig_finish(builder);
}

// Where the vertex at (1, 0, 0) goes.
static struct vec3 tip(const struct model *model, struct playback playback, double time)
{
    struct posed posed = rig_pose(model, 0, playback, time);
    struct vec3 position = posed.positions[1];
    free(posed.positions);
    return position;
}

TEST(clips_hold_their_ends_or_loop)
{
    struct model *model = moving(MODEL_PATH_POSITION, MODEL_CURVE_LINEAR, slide);
    struct playback loop = {.speed = 1, .loop = true};
    assert_false(pose_part_deforms(model, 0));
    assert_at(tip(model, at_rest, 1), 1, 0, 0);
    assert_at(tip(model, once, -1), 1, 0, 0);
    assert_at(tip(model, once, 0.5), 1, 0, 1);
    assert_at(tip(model, once, 1e300), 1, 0, 4);
    assert_at(tip(model, loop, 1e6 + 0.5), 1, 0, 1);
    assert_at(tip(model, loop, -0.5), 1, 0, 3);
    assert_at(tip(model, (struct playback){POSE_ALL_CLIPS, true, -2, 1.5}, 0.25), 1, 0, 2);
    free(model);
}

TEST(a_step_waits_for_its_key)
{
    struct model *model = moving(MODEL_PATH_POSITION, MODEL_CURVE_STEP, slide);
    assert_at(tip(model, once, 1.999), 1, 0, 0);
    assert_at(tip(model, once, 2), 1, 0, 4);
    free(model);
}

TEST(a_spline_follows_its_tangents)
{
    // z = t^3, whose slope at 2 is 12. The outer tangents must play no part.
    const float keys[] = {9, 9, 9, 0, 0, 0, 0, 0, 0, 0, 0, 12, 0, 0, 8, 9, 9, 9};
    struct model *model = moving(MODEL_PATH_POSITION, MODEL_CURVE_CUBIC, keys);
    assert_at(tip(model, once, 0.5), 1, 0, 0.125);
    assert_at(tip(model, once, 1.5), 1, 0, 3.375);
    assert_at(tip(model, once, 3), 1, 0, 8);
    free(model);
}

TEST(a_rotation_takes_the_short_way_at_an_even_pace)
{
    const float keys[] = {0, 0, 0, 1, 0, 0, -M_SQRT1_2, -M_SQRT1_2};
    struct model *model = moving(MODEL_PATH_ROTATION, MODEL_CURVE_LINEAR, keys);
    assert_at(tip(model, once, 0.5), cos(M_PI / 8), sin(M_PI / 8), 0);
    free(model);
    model = moving(MODEL_PATH_ROTATION, MODEL_CURVE_LINEAR, (float[8]){0});
    assert_at(tip(model, once, 0.5), 1, 0, 0);
    free(model);
}

// The tip is shared by a joint that stays and one that moves, and a morph doubles its distance.
static struct model *skinned(enum model_path path, const float *values, struct vec3 scale)
{
    struct builder *builder = builder_create();
    uint32_t root = rig_node(builder, MODEL_NONE, origin, scale);
    uint32_t bone = rig_node(builder, root, origin, same);
    uint32_t own = rig_node(builder, MODEL_NONE, (struct vec3){50, 0, 0}, same);
    builder_set_morph_weights(builder, own, (float[]){0.5f}, 1);
    struct model_joint joints[] = {{root, affine_identity}, {bone, affine_identity}};
    struct builder_mesh mesh = rig_triangle();
    mesh.normals = (float[]){1, 1, 0, 1, 1, 0, 1, 1, 0};
    mesh.joints = (uint16_t[]){1, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0};
    mesh.weights = (float[]){1, 0, 0, 0, 0.5f, 0.5f, 0, 0, 1, 0, 0, 0};
    mesh.morph_count = 1;
    mesh.morph_positions = (float[]){0, 0, 0, 2, 0, 0, 0, 0, 0};
    rig_part(builder, mesh, own, builder_add_skin(builder, joints, 2));
    rig_channel(builder, path == MODEL_PATH_MORPH ? own : bone, path, MODEL_CURVE_LINEAR, values);
    builder_add_clip(builder, "bend");
    return rig_finish(builder);
}

TEST(morphs_come_before_the_skin_which_ignores_its_node)
{
    struct model *model = skinned(MODEL_PATH_ROTATION, quarter_turn, same);
    assert_true(pose_part_deforms(model, 0));
    assert_at(tip(model, at_rest, 0), 2, 0, 0);
    assert_at(tip(model, once, 2), 1, 1, 0);
    free(model);
    model = skinned(MODEL_PATH_MORPH, (float[]){0, 1}, same);
    assert_at(tip(model, once, 0.5), 1.5, 0, 0);
    free(model);
}

TEST(normals_survive_uneven_and_zero_scales)
{
    struct model *model = skinned(MODEL_PATH_SCALE, (float[]){4, 3, 1, 0, 0, 0}, same);
    struct posed stretched = rig_pose(model, 0, once, 0), gone = rig_pose(model, 0, once, 2);
    assert_at(stretched.normals[0], 0.6, 0.8, 0);
    assert_at(gone.positions[2], 0, 0, 0);
    assert_near(vec3_length(gone.normals[2]), 1, 1e-6);
    free(stretched.positions);
    free(gone.positions);
    free(model);
}

TEST(a_mirrored_skeleton_shows_in_the_transform)
{
    struct model *model = skinned(MODEL_PATH_POSITION, slide, (struct vec3){1, -1, 1});
    struct posed posed = rig_pose(model, 0, once, 2);
    assert_true(posed.mirrored);
    assert_at(posed.positions[1], 2, 0, 2);
    assert_at(posed.normals[0], M_SQRT1_2, -M_SQRT1_2, 0);
    free(posed.positions);
    free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clips_hold_their_ends_or_loop),
        cmocka_unit_test(a_step_waits_for_its_key),
        cmocka_unit_test(a_spline_follows_its_tangents),
        cmocka_unit_test(a_rotation_takes_the_short_way_at_an_even_pace),
        cmocka_unit_test(morphs_come_before_the_skin_which_ignores_its_node),
        cmocka_unit_test(normals_survive_uneven_and_zero_scales),
        cmocka_unit_test(a_mirrored_skeleton_shows_in_the_transform),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
