#include "common/animation/particles.h"
#include "rigs.h"

enum { COUNT = 2000 };

static const struct emitter rain = {
    .count = COUNT, .size = {4, 2, 6}, .velocity = {0, 0, -7}, .width = 0.01f, .length = 0.1f};

static struct specks {
    float positions[COUNT * PARTICLE_VERTICES * 3], normals[COUNT * PARTICLE_VERTICES * 3];
    uint32_t triangles[COUNT * PARTICLE_TRIANGLES * 3];
} first, second;

static void build(struct emitter emitter, double time, struct specks *specks)
{
    particles_build(&emitter, time, specks->positions, specks->normals, specks->triangles);
}

static struct vec3 vertex(const struct specks *specks, size_t index)
{
    return vec3_from_floats(&specks->positions[3 * index]);
}

static struct vec3 middle(const struct specks *specks, size_t speck)
{
    size_t tip = speck * PARTICLE_VERTICES + 3;
    return vec3_scale(vec3_add(vertex(specks, tip), vertex(specks, tip + 1)), 0.5);
}

TEST(only_the_seed_and_the_time_matter)
{
    build(rain, 3, &first);
    build(rain, 9, &second);
    build(rain, 3, &second);
    assert_memory_equal(&first, &second, sizeof first);
    struct emitter other = rain;
    other.seed = 1;
    build(other, 3, &second);
    assert_true(vec3_length(vec3_sub(middle(&first, 0), middle(&second, 0))) > 0.01);
}

TEST(specks_fall_smoothly_after_a_million_seconds)
{
    build(rain, 1e6, &first);
    build(rain, 1e6 + 0.01, &second);
    for (size_t i = 0; i < COUNT; i++) {
        struct vec3 step = vec3_sub(middle(&second, i), middle(&first, i));
        assert_near(remainder(step.z, 6), -0.07, 0.0106);
        assert_near(hypot(step.x, step.y), 0, 1e-6);
    }
}

TEST(swaying_specks_fill_the_box_evenly)
{
    struct emitter snow = rain;
    snow.sway = 0.5f;
    build(snow, -123.4, &first);
    int octants[8] = {0};
    for (size_t i = 0; i < COUNT; i++) {
        struct vec3 at = middle(&first, i);
        assert_true(fabs(at.x) <= 2 && fabs(at.y) <= 1 && fabs(at.z) <= 3);
        octants[(at.x > 0) + 2 * (at.y > 0) + 4 * (at.z > 0)]++;
    }
    for (size_t i = 0; i < 8; i++) {
        assert_in_range(octants[i], 200, 300);
    }
}

TEST(a_still_speck_faces_outwards)
{
    build((struct emitter){.count = 1, .width = 2, .length = 3}, 1, &first);
    double volume = 0;
    for (size_t i = 0; i < PARTICLE_TRIANGLES; i++) {
        const uint32_t *corners = &first.triangles[3 * i];
        volume += vec3_dot(vertex(&first, corners[0]),
                           vec3_cross(vertex(&first, corners[1]), vertex(&first, corners[2]))) /
                  6;
    }
    assert_near(volume, 3 * sqrt(3) / 4, 1e-5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_seed_and_the_time_matter),
        cmocka_unit_test(specks_fall_smoothly_after_a_million_seconds),
        cmocka_unit_test(swaying_specks_fill_the_box_evenly),
        cmocka_unit_test(a_still_speck_faces_outwards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
