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

struct tally {
    struct bvh_walk walk;
    bool met[MOST_BOXES];
};

static void visit(struct bvh_walk *walk, const uint32_t *leaf, uint32_t count, unsigned lanes)
{
    bool *met = ((struct tally *)walk)->met;
    size_t first = (size_t)(leaf - walk->bvh->order.items);
    assert_true(lanes != 0 && first + count <= walk->bvh->order.count && !met[first]);
    met[first] = true;
}

static void walk_once(const struct bvh *bvh, uint64_t *seed)
{
    struct tally tally = {.walk = {.from_point = random_below(seed, 2), .visit = visit}};
    vfloat origin[3], along[3];
    for (int axis = 0; axis < 3; axis++) {
        origin[axis] = SIMD_MAP(vfloat, wild(seed));
        along[axis] = SIMD_MAP(vfloat, wild(seed));
        tally.walk.guide[axis] = wild(seed);
    }
    bvh_aim(&tally.walk, origin, along, vsplat(0), vsplat(1e38f));
    bvh_walk_tree(&tally.walk, bvh, SIMD_ALL);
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
