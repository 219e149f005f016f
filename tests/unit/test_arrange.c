#include "unit.h"

#include "daemon/arrange/place.h"

static struct vec3 random_point(uint64_t *seed)
{
    struct vec3 point;
    point.x = 2 * random_unit(seed) - 1;
    point.y = 2 * random_unit(seed) - 1;
    point.z = 2 * random_unit(seed) - 1;
    return point;
}

static void make_hull(struct hull *hull, const struct vec3 *points, size_t count)
{
    struct error err;
    assert_true(hull_init(hull, points, count, (struct vec3){0}, &err));
}

static void find_box_rests(struct vec3 half, struct rests *rests)
{
    struct vec3 corners[8];
    for (int i = 0; i < 8; i++) {
        corners[i] = (struct vec3){i & 1 ? half.x : -half.x, i & 2 ? half.y : -half.y,
                                   i & 4 ? half.z : -half.z};
    }
    struct hull hull;
    make_hull(&hull, corners, 8);
    rests_find(&hull, rests);
    hull_finish(&hull);
}

// Balls, where every corner is a candidate, and clouds, flat sheets and lines.
TEST(the_diameter_is_that_of_trying_every_pair)
{
    uint64_t seed = 1;
    for (int round = 0; round < 40; round++) {
        struct vec3 points[600];
        size_t count = 2 + (size_t)random_below(&seed, 598);
        double longest = 0;
        for (size_t i = 0; i < count; i++) {
            points[i] = round % 4 == 0 ? vec3_unit(random_point(&seed)) : random_point(&seed);
            points[i].z *= round % 4 < 2;
            points[i].y *= round % 4 < 3;
            for (size_t j = 0; j < i; j++) {
                longest = fmax(longest, vec3_length(vec3_sub(points[i], points[j])));
            }
        }
        struct hull hull;
        make_hull(&hull, points, count);
        struct vec3 ends[2];
        assert_true(fabs(hull_diameter(&hull, ends) - longest) < 1e-12);
        assert_true(fabs(vec3_length(vec3_sub(ends[0], ends[1])) - longest) < 1e-12);
        hull_finish(&hull);
    }
}

TEST(a_box_rests_on_each_side_by_its_solid_angle)
{
    struct rests rests;
    find_box_rests((struct vec3){3, 2, 1}, &rests);
    assert_int_equal(rests.count, 6);
    for (size_t i = 0; i < 6; i++) {
        double height = 1 + floor((double)i / 2);
        assert_true(fabs(rests.items[i].pose.m[2][3] - height) < 1e-12);
        assert_true(fabs(rests.items[i].probability -
                         atan(6 / (height * height * sqrt(14))) / M_PI) < 1e-12);
    }
}

TEST(a_card_does_not_stand_on_its_edge)
{
    struct rests rests;
    find_box_rests((struct vec3){1, 1, 0.02}, &rests);
    assert_int_equal(rests.count, 2);
    assert_true(fabs(rests.items[0].probability + rests.items[1].probability - 1) < 1e-12);
}

TEST(a_ball_has_few_rests_and_a_coarse_hull_that_holds_it)
{
    enum { COUNT = 3000 };
    static struct vec3 points[COUNT];
    uint64_t seed = 2;
    for (size_t i = 0; i < COUNT; i++) {
        points[i] = vec3_unit(random_point(&seed));
    }
    struct hull hull, coarse, around;
    struct error err;
    struct rests rests;
    make_hull(&hull, points, COUNT);
    rests_find(&hull, &rests);
    double total = 0;
    for (size_t i = 0; i < rests.count; i++) {
        total += rests.items[i].probability;
    }
    assert_true(rests.count == RESTS_MOST && fabs(total - 1) < 1e-12);

    assert_true(hull_init_coarse(&coarse, &hull, &err));
    assert_in_range(coarse.corners.count, 96, 300);
    make_hull(&around, coarse.corners.items, coarse.corners.count);
    ARRAY_EACH (around.faces, face) {
        assert_true(face->height < 1.06);
        for (size_t i = 0; i < COUNT; i++) {
            assert_true(vec3_dot(face->normal, points[i]) < face->height + 1e-9);
        }
    }
    hull_finish(&hull);
    hull_finish(&coarse);
    hull_finish(&around);
}

TEST(points_without_size_are_refused)
{
    struct hull hull;
    struct error err;
    struct vec3 points[3] = {{1, 2, 3}, {1, 2, 3}, {1, 2, 3}};
    assert_false(hull_init(&hull, points, 3, points[0], &err));
    assert_int_equal(err.code, ERROR_BAD_MODEL);
    hull_finish(&hull);
}

TEST(the_most_items_find_room_in_no_space)
{
    static struct flying_item items[PLACE_MAX_ITEMS];
    for (size_t i = 0; i < PLACE_MAX_ITEMS; i++) {
        items[i] = (struct flying_item){.radius = i % 2 ? 1 : 1e-3};
    }
    place_flying(items, PLACE_MAX_ITEMS, 5, (struct vec3){0});
    for (size_t i = 0; i < PLACE_MAX_ITEMS; i++) {
        for (size_t j = 0; j < i; j++) {
            assert_true(fabs(items[i].start.z - items[j].start.z) >=
                        items[i].radius + items[j].radius);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_diameter_is_that_of_trying_every_pair),
        cmocka_unit_test(a_box_rests_on_each_side_by_its_solid_angle),
        cmocka_unit_test(a_card_does_not_stand_on_its_edge),
        cmocka_unit_test(a_ball_has_few_rests_and_a_coarse_hull_that_holds_it),
        cmocka_unit_test(points_without_size_are_refused),
        cmocka_unit_test(the_most_items_find_room_in_no_space),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
