#include "common/model/model_half.h"
#include "rigs.h"
#include "worker/environment/cube.h"
#include "worker/environment/environment_map.h"

typedef float painter(size_t x, size_t y);

// Only the first level is painted, which is all that a panorama this small needs.
static struct environment_map from_panorama(uint32_t width, uint32_t height, painter *paint)
{
    struct builder *builder = builder_create();
    uint32_t index;
    uint16_t *halves = builder_add_half_image(builder, width, height, &index);
    for (size_t i = 0; i < model_image_bytes(width, height); i++) {
        halves[i] = model_half_from_float(paint(i / 4 % width, i / 4 / width));
    }
    rig_part(builder, rig_triangle(), builder_add_node(builder, MODEL_NONE, &affine_identity),
             MODEL_NONE);
    struct model *model = rig_finish(builder);
    struct environment_map environment_map;
    environment_map_from_image(&environment_map, model, model_items(model, model->images));
    free(model);
    return environment_map;
}

static double irradiance(const struct environment_map *environment_map, double x, double y,
                         double z)
{
    const double terms[9] = {1, x, y, z, x * y, y * z, x * z, x * x - y * y, 3 * z * z - 1};
    double green = 0;
    for (size_t i = 0; i < 9; i++) {
        green += terms[i] * environment_map->irradiance[i][1];
    }
    return green;
}

static float constant(size_t x, size_t y)
{
    (void)x;
    (void)y;
    return 0.8125f;
}

TEST(a_constant_stays_exact)
{
    struct environment_map environment_map = from_panorama(7, 3, constant);
    assert_true(irradiance(&environment_map, 0.48, 0.6, 0.64) == 0.8125);
    for (size_t level = 0; level < ENVIRONMENT_MAP_LEVELS; level++) {
        for (size_t i = 0; i < 3 * cube_texels(ENVIRONMENT_MAP_SIDE >> level); i++) {
            assert_true(environment_map.levels[level][i] == 0.8125f);
        }
    }
    environment_map_finish(&environment_map);
}

static float left_half(size_t x, size_t y)
{
    (void)y;
    return x < 128 ? 1 : 0;
}

TEST(the_left_half_lights_what_faces_y)
{
    struct environment_map environment_map = from_panorama(256, 128, left_half);
    assert_near(irradiance(&environment_map, 0, 1, 0), 1, 0.005);
    assert_near(irradiance(&environment_map, 0, -1, 0), 0, 0.005);
    assert_near(irradiance(&environment_map, 1, 0, 0), 0.5, 0.005);
    // GL's third face is +Y, and its fourth -Y.
    assert_near(environment_map.levels[0][3 * cube_index(ENVIRONMENT_MAP_SIDE, 2, 9, 9)], 1, 1e-6);
    assert_near(environment_map.levels[0][3 * cube_index(ENVIRONMENT_MAP_SIDE, 3, 9, 9)], 0, 1e-6);
    environment_map_finish(&environment_map);
}

static float tiny_sun(size_t x, size_t y)
{
    return x == 400 && y == 170 ? 60000 : 0;
}

TEST(a_sun_of_one_pixel_becomes_the_ggx_lobe)
{
    struct environment_map environment_map = from_panorama(1024, 512, tiny_sun);
    double from_top = M_PI * 170.5 / 512, longitude = M_PI * (1 - 400.5 / 512);
    struct vec3 sun = {sin(from_top) * cos(longitude), sin(from_top) * sin(longitude),
                       cos(from_top)};
    double energy = 60000 * sin(from_top) * pow(M_PI / 512, 2);
    // The grids of pixels and texels beat, which moves one pixel's weight by a few percent.
    assert_near(irradiance(&environment_map, sun.x, sun.y, sun.z) / (17 / 16.0 * energy / M_PI), 1,
                0.07);
    for (size_t level = 1; level < ENVIRONMENT_MAP_LEVELS; level++) {
        size_t side = ENVIRONMENT_MAP_SIDE >> level;
        double square = pow(level / 5.0, 4), whole = 0;
        for (int step = 0; step < 100000; step++) {
            double cosine = (step + 0.5) / 100000;
            whole += cosine / pow(1 - cosine + square * (1 + cosine), 2) * 2 * M_PI / 100000;
        }
        for (size_t i = 0; i < cube_texels(side); i++) {
            struct vec3 point = cube_point(side, i / (side * side), i % side, i / side % side);
            double cosine = fmax(vec3_dot(vec3_unit(point), sun), 0);
            double expected = energy * cosine / pow(1 - cosine + square * (1 + cosine), 2) / whole;
            assert_near(environment_map.levels[level][3 * i], expected, 0.1 * expected + 1e-3);
        }
    }
    environment_map_finish(&environment_map);
}

TEST(the_sky_darkens_as_the_sun_sets)
{
    const double heights[] = {1, 0.7, 0, -1}, expected[] = {0.35, 0.35, 0.1, 0};
    for (size_t i = 0; i < COUNT_OF(heights); i++) {
        struct sky sky = {{sqrt(1 - pow(heights[i], 2)), 0, heights[i]}, 0.3, {0.2f, 0.2f, 0.2f}};
        struct environment_map environment_map;
        environment_map_from_sky(&environment_map, &sky);
        assert_near(irradiance(&environment_map, 0, 0, 1), expected[i], 0.03);
        environment_map_finish(&environment_map);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_constant_stays_exact),
        cmocka_unit_test(the_left_half_lights_what_faces_y),
        cmocka_unit_test(a_sun_of_one_pixel_becomes_the_ggx_lobe),
        cmocka_unit_test(the_sky_darkens_as_the_sun_sets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
