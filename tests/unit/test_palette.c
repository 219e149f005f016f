#include "common/scene/palette.h"
#include "unit.h"

TEST(the_first_colours_are_those_of_unrealcv)
{
    uint32_t crc = UINT32_MAX;
    for (uint32_t index = 0; index < 32768; index++) {
        for (int shift = 16; shift >= 0; shift -= 8) {
            crc ^= palette_color(index) >> shift & 255;
            for (int bit = 0; bit < 8; bit++) {
                crc = crc >> 1 ^ (crc & 1 ? 0xedb88320u : 0);
            }
        }
    }
    assert_int_equal((uint32_t)~crc, 0x78b08fc8);
}

TEST(no_colour_repeats)
{
    static uint8_t seen[PALETTE_SIZE / 8];
    uint32_t distinct = 0;
    for (uint32_t index = 0; index < PALETTE_SIZE; index++) {
        uint32_t color = palette_color(index);
        distinct += !(seen[color / 8] >> color % 8 & 1);
        seen[color / 8] |= (uint8_t)(1 << color % 8);
    }
    assert_int_equal(distinct, PALETTE_SIZE);
}

TEST(ids_beyond_the_palette_start_again_after_black)
{
    assert_int_equal(palette_color_of_id(PALETTE_SIZE - 1), palette_color(PALETTE_SIZE - 1));
    assert_int_equal(palette_color_of_id(PALETTE_SIZE), 0x0000ff);
    assert_int_not_equal(palette_color_of_id(UINT32_MAX), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_colours_are_those_of_unrealcv),
        cmocka_unit_test(no_colour_repeats),
        cmocka_unit_test(ids_beyond_the_palette_start_again_after_black),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
