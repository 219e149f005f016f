#include <sched.h>

#include "core/base/team.h"
#include "unit.h"

enum { STEPS = 200 };

static atomic_int spare;

struct tally {
    atomic_int taken[STEPS], busy[TEAM_MOST], by[TEAM_MOST], faults;
};

static void note(struct tally *tally, int step, int member)
{
    tally->faults += tally->busy[member]++;
    tally->taken[step]++;
    tally->by[member]++;
    tally->busy[member]--;
}

static void check_member(void *context, int step, int member)
{
    (void)step;
    int *expected = context;
    *expected = member == *expected ? member : -1;
}

static void take_amid_changes(void *context, int step, int member)
{
    struct tally *tally = context;
    int inner = member;
    note(tally, step, member);
    team_run(3, check_member, &inner);
    tally->faults += inner != member;
    spare = step * 7 % 6;
    if (step % 50 == 0) {
        sched_yield();
    }
}

TEST(each_step_is_taken_once_while_cores_come_and_go)
{
    uint64_t seed = 1;
    team_allow(3, &spare);
    for (int round = 0; round < 50; round++) {
        struct tally tally = {0};
        int count = random_below(&seed, STEPS);
        team_run(count, take_amid_changes, &tally);
        for (int step = 0; step < STEPS; step++) {
            assert_int_equal(tally.taken[step], step < count);
        }
        assert_int_equal(tally.faults + tally.by[4] + tally.by[5], 0);
    }
}

// The first step frees a core, and the helper's first takes it away again.
static void lend_once(void *context, int step, int member)
{
    struct tally *tally = context;
    spare += step == 0;
    spare -= member > 0;
    note(tally, step, member);
    while (step > 0 && tally->by[1] == 0) {
        sched_yield();
    }
}

TEST(a_helper_joins_a_loop_under_way_and_leaves_with_its_core)
{
    struct tally tally = {0};
    spare = 0;
    team_allow(TEAM_MOST, &spare);
    team_run(STEPS, lend_once, &tally);
    assert_int_equal(tally.by[0], STEPS - 1);
    assert_int_equal(tally.by[1], 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_step_is_taken_once_while_cores_come_and_go),
        cmocka_unit_test(a_helper_joins_a_loop_under_way_and_leaves_with_its_core),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
