// The listener with its dispatch replaced, against a simulated clock.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/journal/listener.h"
#include "unit.h"

enum { SIDE = 32, TERRAIN = 7, CELLS_GENERATED = 5 };

static const struct rect whole = {{0, 0}, {SIDE, SIDE}};

// It has one scatter of each kind.
struct rig {
    struct journal journal;
    struct listener listener;
    struct subscriber scatters[SCATTER_KINDS];
    int heard[SCATTER_KINDS], generated;
    struct rect last[SCATTER_KINDS];
    bool stale[SCATTER_KINDS][SIDE][SIDE];
};

static void mark(struct rig *rig, int kind, struct rect box, bool stale)
{
    for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++) {
            if (rect_meets(box, (struct rect){{x, y}, {x, y}})) {
                rig->stale[kind][y][x] = stale;
            }
        }
    }
}

static uint64_t hear(void *context, struct subscriber *scatter, enum scatter_kind kind,
                     struct rect box)
{
    struct rig *rig = context;
    assert_ptr_equal(scatter, &rig->scatters[kind]);
    rig->heard[kind]++;
    rig->last[kind] = box;
    mark(rig, kind, box, false);
    return CELLS_GENERATED;
}

static uint64_t generate(void *context, struct subscriber *scatter, enum scatter_kind kind,
                         struct rect box)
{
    ((struct rig *)context)->generated++;
    return hear(context, scatter, kind, box);
}

static int set_up(void **state)
{
    struct rig *rig = *state = memory_zeroed(1, sizeof *rig);
    rig->journal.capacity = 4;
    rig->listener = (struct listener){.generate = generate, .dispatch = hear, .context = rig};
    for (int kind = 0; kind < SCATTER_KINDS; kind++) {
        rig->scatters[kind] = (struct subscriber){
            {.refresh = true}, kind, .terrain = TERRAIN, .region = whole, .whole = whole};
        listener_subscribe(&rig->listener, &rig->journal, &rig->scatters[kind]);
    }
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    free(rig->journal.ring.items);
    free(rig->listener.subscribers.items);
    free(rig);
    return 0;
}

static struct journal_entry *edit(struct rig *rig, unsigned changed, double x, double y)
{
    struct box box = {{x, y, 0}, {x + 2, y + 1, 1}};
    return journal_add(&rig->journal,
                       (struct journal_entry){.box = box, .changed = changed, .terrain = TERRAIN});
}

// How often each kind heard, as the digits of one number: runtime, partitioned, whole.
static int tick(struct rig *rig, double seconds, bool all)
{
    memset(rig->heard, 0, sizeof rig->heard);
    rig->listener.clock += seconds;
    listener_tick(&rig->listener, &rig->journal, all);
    return 100 * rig->heard[0] + 10 * rig->heard[1] + rig->heard[2];
}

static void assert_box(struct rect box, struct rect expected)
{
    assert_memory_equal(&box, &expected, sizeof box);
}

static void streaming_residency_and_objects_are_ignored(void **state)
{
    struct rig *rig = *state;
    rig->scatters[0].rule.on_paint = true;
    edit(rig, CHANGED_HEIGHT | CHANGED_PAINT, 1, 1)->cause = CAUSE_STREAMING;
    edit(rig, CHANGED_RESIDENCY, 1, 1);
    edit(rig, CHANGED_OBJECTS, 1, 1);
    assert_int_equal(tick(rig, 1, true), 0);
    edit(rig, CHANGED_HEIGHT | CHANGED_RESIDENCY, 1, 1);
    assert_int_equal(tick(rig, 0, false), 111);
}

static void paint_needs_on_paint_and_everything_needs_refresh(void **state)
{
    struct rig *rig = *state;
    rig->scatters[0].rule = (struct refresh_rule){.on_paint = true};
    rig->scatters[1].rule.on_paint = true;
    edit(rig, CHANGED_PAINT, 1, 1);
    assert_int_equal(tick(rig, 0, false), 10);
    edit(rig, CHANGED_PAINT | CHANGED_HEIGHT, 1, 1);
    assert_int_equal(tick(rig, 0, false), 11);
    edit(rig, CHANGED_HEIGHT, 1, 1)->terrain = TERRAIN + 1;
    assert_int_equal(tick(rig, 0, true), 0);
}

static void changes_merge_and_the_box_grows_once(void **state)
{
    struct rig *rig = *state;
    rig->scatters[1].rule.margin = 1.5;
    edit(rig, CHANGED_HEIGHT, 4, 9);
    edit(rig, CHANGED_PAINT, 30, 30);
    edit(rig, CHANGED_HEIGHT, 10, 2);
    assert_int_equal(tick(rig, 0, false), 111);
    assert_box(rig->last[0], (struct rect){{4, 2}, {12, 10}});
    assert_box(rig->last[1], (struct rect){{2.5, 0.5}, {13.5, 11.5}});
    edit(rig, CHANGED_HEIGHT, 20, 20);
    assert_int_equal(tick(rig, 0, false), 111);
    assert_box(rig->last[2], (struct rect){{20, 20}, {22, 21}});
}

static void only_a_grown_box_that_meets_the_region_refreshes(void **state)
{
    struct rig *rig = *state;
    rig->scatters[0].region = rig->scatters[1].region = (struct rect){{10, 0}, {20, 20}};
    rig->scatters[1].rule.margin = 3;
    edit(rig, CHANGED_HEIGHT, 5, 5);
    assert_int_equal(tick(rig, 0, false), 11);
    assert_false(listener_owes(&rig->listener));
}

static void each_has_its_own_throttle_and_may_wait_for_the_stroke(void **state)
{
    struct rig *rig = *state;
    rig->scatters[0].rule.throttle = 2;
    rig->scatters[1].rule.after_stroke = true;
    rig->scatters[1].stroke_ends = rig->scatters[2].stroke_ends = 3;
    edit(rig, CHANGED_HEIGHT, 1, 1);
    assert_int_equal(tick(rig, 1, false), 1);
    edit(rig, CHANGED_HEIGHT, 8, 8);
    assert_int_equal(tick(rig, 1, false), 101);
    assert_box(rig->last[0], (struct rect){{1, 1}, {10, 9}});
    edit(rig, CHANGED_HEIGHT, 1, 1);
    assert_int_equal(tick(rig, 1, false), 11);
    assert_true(listener_owes(&rig->listener));
    assert_int_equal(tick(rig, 0, true), 100);
    assert_false(listener_owes(&rig->listener));
}

static void a_load_or_an_overflow_refreshes_the_whole_terrain(void **state)
{
    struct rig *rig = *state;
    rig->scatters[1].rule.refresh = false;
    edit(rig, CHANGED_OBJECTS, 1, 1)->cause = CAUSE_LOAD;
    assert_int_equal(tick(rig, 0, false), 101);
    assert_box(rig->last[0], whole);
    for (int count = 4; count <= 5; count++) {
        for (int i = 0; i < count; i++) {
            edit(rig, CHANGED_OBJECTS, 1, 1);
        }
        assert_int_equal(tick(rig, 0, false), count == 5 ? 101 : 0);
    }
    assert_box(rig->last[2], whole);
}

static void a_replaced_dispatch_generates_nothing_and_counts_no_call(void **state)
{
    struct rig *rig = *state;
    const struct journal_entry anywhere = {.box = box_everywhere, .changed = CHANGED_HEIGHT};
    listener_feed(&rig->listener, &anywhere);
    assert_int_equal(tick(rig, 0, false), 111);
    assert_box(rig->last[1], whole);
    assert_int_equal(rig->listener.refreshes, 3);
    assert_int_equal(rig->listener.cells, 0);
    assert_int_equal(rig->generated, 0);
    assert_memory_equal(rig->listener.calls, ((uint64_t[]){0, 0, 0}), sizeof rig->listener.calls);

    rig->listener.dispatch = NULL;
    listener_unsubscribe(&rig->listener, &rig->scatters[1]);
    listener_feed(&rig->listener, &anywhere);
    assert_int_equal(tick(rig, 0, false), 101);
    assert_int_equal(rig->generated, 2);
    assert_int_equal(rig->listener.cells, 2 * CELLS_GENERATED);
    assert_memory_equal(rig->listener.calls, ((uint64_t[]){1, 0, 1}), sizeof rig->listener.calls);
}

static void a_newcomer_owes_nothing_for_earlier_changes(void **state)
{
    struct rig *rig = *state;
    listener_unsubscribe(&rig->listener, &rig->scatters[0]);
    edit(rig, CHANGED_HEIGHT, 1, 1);
    listener_subscribe(&rig->listener, &rig->journal, &rig->scatters[0]);
    assert_int_equal(tick(rig, 0, true), 11);
}

static void no_change_is_lost_whatever_the_ticks_and_overflows(void **state)
{
    struct rig *rig = *state;
    uint64_t seed = 1;
    for (int step = 0; step < 5000; step++) {
        int choice = random_below(&seed, 20);
        struct subscriber *scatter = &rig->scatters[random_below(&seed, SCATTER_KINDS)];
        if (choice < 14) {
            double x = random_below(&seed, SIDE), y = random_below(&seed, SIDE);
            struct rect box = rect_of(edit(rig, CHANGED_HEIGHT, x, y)->box);
            for (int kind = 0; kind < SCATTER_KINDS; kind++) {
                mark(rig, kind, box, true);
            }
        } else if (choice == 14) {
            scatter->rule.throttle = 3 * random_unit(&seed);
            scatter->rule.after_stroke = random_below(&seed, 2);
            scatter->stroke_ends = rig->listener.clock + 2;
        } else {
            tick(rig, random_unit(&seed), choice == 19);
            assert_true(choice != 19 || !listener_owes(&rig->listener));
            assert_true(listener_owes(&rig->listener) ||
                        !memchr(rig->stale, true, sizeof rig->stale));
        }
    }
}

#define ON_RIG(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_RIG(streaming_residency_and_objects_are_ignored),
        ON_RIG(paint_needs_on_paint_and_everything_needs_refresh),
        ON_RIG(changes_merge_and_the_box_grows_once),
        ON_RIG(only_a_grown_box_that_meets_the_region_refreshes),
        ON_RIG(each_has_its_own_throttle_and_may_wait_for_the_stroke),
        ON_RIG(a_load_or_an_overflow_refreshes_the_whole_terrain),
        ON_RIG(a_replaced_dispatch_generates_nothing_and_counts_no_call),
        ON_RIG(a_newcomer_owes_nothing_for_earlier_changes),
        ON_RIG(no_change_is_lost_whatever_the_ticks_and_overflows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
