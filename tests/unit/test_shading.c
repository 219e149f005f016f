// The functions that GLSL and C share are right, and give the same bytes at every width.
#include "core/base/dispatch.h"
#include "core/base/srgb.h"
#include "shade.h"
#include "unit.h"

static float in[SHADE_INPUTS][SHADE_PIXELS], out[SHADE_OUTPUTS][SHADE_PIXELS];

// The first input takes even steps, so that it can be integrated over.
static int shade_once(void **state __attribute__((unused)))
{
    uint64_t seed = 1;
    for (int i = 0; i < SHADE_INPUTS; i++) {
        for (int k = 0; k < SHADE_PIXELS; k++) {
            in[i][k] = (float)(i == 0 ? (k + 0.5) / SHADE_PIXELS : random_unit(&seed));
        }
    }
    shade_1(in, out);
    return 0;
}

TEST(every_width_gives_the_same_bytes)
{
    static float wide[SHADE_OUTPUTS][SHADE_PIXELS];
    shader *const shaders[] = {shade_4, shade_8, shade_16, shade_native};
    for (int i = 0; i < 3 + (dispatch_instructions >= INSTRUCTIONS_AVX2); i++) {
        shaders[i](in, wide);
        assert_memory_equal(wide, out, sizeof out);
    }
}

TEST(microfacets_project_onto_a_unit_area)
{
    double area = 0;
    for (int k = 0; k < SHADE_PIXELS; k++) {
        area += 2.0 * out[OUT_D_GGX][k] * in[0][k] / SHADE_PIXELS;
    }
    assert_true(fabs(area - 1) < 1e-4);
}

TEST(a_white_metal_vanishes_in_a_white_furnace)
{
    for (int k = 0; k < SHADE_PIXELS; k++) {
        assert_true(fabsf(out[OUT_FURNACE][k] - 1) < 1e-5);
    }
}

TEST(curves_follow_their_definitions)
{
    for (int k = 0; k < SHADE_PIXELS; k++) {
        float x = in[0][k];
        assert_true(fabs(out[OUT_SRGB_ENCODED][k] - srgb_from_linear(x)) < 0.1 / 255);
        assert_true(fabs(srgb_from_linear(out[OUT_SRGB_DECODED][k]) - x) < 0.08 / 255);
        assert_true(fabs(out[OUT_EXP2][k] / exp2((double)(200 * x - 100)) - 1) < 2e-7);
        double value = (x - 0.5) * exp2((double)(40 * in[1][k])), whole = out[OUT_FLOOR][k];
        assert_true(whole == floor(whole) && fabs(value - 0.5 - whole) <= 0.5 + 1e-6 * fabs(value));
    }
}

TEST(fog_absorbs_what_its_density_sums_to)
{
    enum { STEPS = 200 };
    for (int k = 0; k < SHADE_PIXELS; k++) {
        double depth = 0;
        for (int i = 0; i < STEPS; i++) {
            depth +=
                exp(in[0][k] - 2 - (4 * in[1][k] - 2) * (i + 0.5) / STEPS) * 10 * in[2][k] / STEPS;
        }
        assert_true(fabs(out[OUT_TRANSMITTANCE][k] - exp(-depth)) < 5e-4);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_width_gives_the_same_bytes),
                                       cmocka_unit_test(microfacets_project_onto_a_unit_area),
                                       cmocka_unit_test(a_white_metal_vanishes_in_a_white_furnace),
                                       cmocka_unit_test(curves_follow_their_definitions),
                                       cmocka_unit_test(fog_absorbs_what_its_density_sums_to)};
    return cmocka_run_group_tests(tests, shade_once, NULL);
}
