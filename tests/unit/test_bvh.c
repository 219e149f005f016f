// A walk ends, and meets no leaf twice, whatever the numbers.
#include <float.h>
#include <math.h>

#include "unit.h"
#include "worker/bvh/walk.h"

enum { MOST_BOXES = 40 };

static float wild(uint64_t *seed)
{
    static const float values[] = {0, 1e-38f, 1e30f, FLT_MAX, INFINITY, NAN};
    float value = random_below(seed, 4) ? (float)random_unit(seed) : values[random_below(seed, 6)];
    return random_below(seed, 2) ? value : -value;
}

static void walk_once(const struct bvh *bvh, uint64_t *seed)
{
    struct ray ray = {.origin = {wild(seed), wild(seed), wild(seed)},
                      .direction = {wild(seed), wild(seed), wild(seed)}};
    struct bvh_walk walk;
    bool met[MOST_BOXES] = {0};
    bvh_begin(&walk, bvh, &ray, 0);
    for (uint32_t first; bvh_next(&walk, 0, 1e38, &first);) {
        assert_true(first < bvh->order.count && !met[first]);
        met[first] = true;
    }
}

TEST(rays_and_boxes_beyond_single_precision)
{
    uint64_t seed = 1;
    struct bvh bvh = {0};
    for (int round = 0; round < 2000; round++) {
        struct bvh_box boxes[MOST_BOXES];
        int count = 1 + random_below(&seed, MOST_BOXES);
        for (int i = 0; i < count; i++) {
            for (int axis = 0; axis < 3; axis++) {
                boxes[i].low[axis] = wild(&seed);
                boxes[i].high[axis] = boxes[i].low[axis] + fabsf(wild(&seed));
            }
        }
        bvh_build(&bvh, boxes, (size_t)count, 1);
        for (int i = 0; i < 50; i++) {
            walk_once(&bvh, &seed);
        }
    }
    bvh_finish(&bvh);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(rays_and_boxes_beyond_single_precision)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
