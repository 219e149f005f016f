#include <math.h>
#include <stdio.h>

#include "core/json/write.h"
#include "unit.h"

static void assert_as_printf(double value)
{
    char expected[32];
    struct json_writer writer = {0};
    int length = snprintf(expected, sizeof expected, "%.17g", value);
    json_put_number(&writer, NULL, value);
    assert_int_equal(writer.text.count, length);
    assert_memory_equal(writer.text.items, expected, (size_t)length);
    free(writer.text.items);
}

TEST(numbers_are_written_as_printf_writes_them)
{
    uint64_t seed = 1;
    assert_as_printf(0);
    for (int i = 0; i < 100000; i++) {
        double value = (random_unit(&seed) - 0.5) * pow(10, i % 26 - 6);
        assert_as_printf(value);
        assert_as_printf((float)value); // Short fractions can tie.
    }
    for (int power = -20; power < 60; power++) {
        for (int base = 2; base <= 10; base += 8) {
            double value = pow(base, power);
            assert_as_printf(value);
            assert_as_printf(nextafter(value, 0));
            assert_as_printf(nextafter(value, INFINITY));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(numbers_are_written_as_printf_writes_them)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
