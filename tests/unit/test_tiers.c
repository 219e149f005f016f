// The tier manager against a simulated clock.
#include <math.h>
#include <string.h>

#include "daemon/schedule/tiers.h"
#include "unit.h"

enum { MOST_VIEWS = 24 };

struct bench {
    struct tier_manager manager;
    struct tier_view views[MOST_VIEWS];
    int heard[TIER_RENDERED + 1];
    struct tier_notice last[TIER_RENDERED + 1];
    double now;
    uint64_t seed;
};

static void listen(void *context, const struct tier_notice *notice)
{
    struct bench *bench = context;
    bench->heard[notice->event]++;
    bench->last[notice->event] = *notice;
}

static int set_up(void **state)
{
    struct bench *bench = *state = memory_zeroed(1, sizeof *bench);
    tiers_init(&bench->manager, listen, bench);
    bench->manager.capacity = 1.2;
    bench->manager.settings.pool_bytes = (size_t)1 << 40;
    return 0;
}

static int tear_down(void **state)
{
    tiers_finish(&((struct bench *)*state)->manager);
    free(*state);
    return 0;
}

static struct tier_view *add(struct bench *bench, int index, uint64_t owner, double priority)
{
    bench->views[index] = (struct tier_view){.owner = owner,
                                             .inputs = {1, 1, priority, 0},
                                             .width = 2048,
                                             .height = 1024,
                                             .interval = 1 / 60.0,
                                             .pixel_bytes = 4};
    tiers_register(&bench->manager, &bench->views[index], bench->now);
    return &bench->views[index];
}

static int count_at(const struct bench *bench, enum tier tier)
{
    int count = 0;
    for (int i = 0; i < MOST_VIEWS; i++) {
        count += bench->views[i].registered && bench->views[i].tier == tier;
    }
    return count;
}

// Renders a frame of the view every 50 ms, at `fixed` seconds plus `per_pixel`, give or take 15%.
static void render_for(struct bench *bench, struct tier_view *view, double seconds, double fixed,
                       double per_pixel)
{
    for (int frame = 0; frame < seconds * 20; frame++) {
        struct tier_grant grant = tier_grant(&bench->manager.settings, view, view->tier);
        double cost = (fixed + per_pixel * grant.width * grant.height) *
                      (0.85 + 0.3 * random_unit(&bench->seed));
        tiers_rendered(&bench->manager, view, &(struct tier_frame){view->tier, cost, 0, true});
        tiers_tick(&bench->manager, bench->now += 0.05);
    }
}

TEST(scores_and_their_thresholds)
{
    assert_float_equal(tier_score(&(struct tier_inputs){0.5, 0.2, 0.3, 25}, 100), 0.415, 1e-6);
    assert_true(tier_score(&(struct tier_inputs){0, 0, 0, 500}, 100) == 0);
    assert_int_equal(tier_for_score(tier_score(&(struct tier_inputs){0.6, 1, 1, 0}, 100)),
                     TIER_HERO);
    const double scores[] = {0, 1e-9, 0.1999, 0.2, 0.4999, 0.5, 0.7999, 0.8};
    for (size_t i = 0; i < COUNT_OF(scores); i++) {
        assert_int_equal(tier_for_score(scores[i]), (i + 1) / 2);
    }
}

TEST(a_tier_is_a_ceiling)
{
    struct tier_view small = {.width = 100, .height = 60, .interval = 1, .pixel_bytes = 3};
    struct tier_grant grant = tier_grant(&tier_defaults, &small, TIER_HERO);
    assert_true(grant.width == 100 && grant.height == 60 && grant.interval == 1);
    struct tier_view large = {.width = 1080, .height = 1920, .interval = 0.01, .pixel_bytes = 3};
    grant = tier_grant(&tier_defaults, &large, TIER_MEDIUM);
    assert_true(grant.width == 288 && grant.height == 512 && grant.interval == 0.0667);
    assert_int_equal(tier_grant(&tier_defaults, &large, TIER_OFF).bytes, 0);
}

// The rule as stated: clamp to the cap, then demote the lowest scores from each tier in turn.
static void expect_stated_rule(const struct bench *bench)
{
    const struct tier_settings *settings = &bench->manager.settings;
    double scores[MOST_VIEWS];
    int tiers[MOST_VIEWS];
    for (int i = 0; i < MOST_VIEWS; i++) {
        scores[i] = tier_score(&bench->views[i].inputs, settings->cutoff);
        tiers[i] =
            bench->views[i].registered ? MIN((int)tier_for_score(scores[i]), settings->cap) : 0;
    }
    for (int tier = TIER_HERO; tier >= TIER_MEDIUM; tier--) {
        for (int count = MOST_VIEWS + 1, lowest = 0; count > settings->most[tier];) {
            count = 0;
            for (int i = 0; i < MOST_VIEWS; i++) {
                if (tiers[i] == tier && (count++ == 0 || scores[i] < scores[lowest])) {
                    lowest = i;
                }
            }
            tiers[lowest] -= count > settings->most[tier];
        }
    }
    for (int i = 0; i < MOST_VIEWS; i++) {
        assert_int_equal(bench->views[i].tier, tiers[i]);
    }
}

static void shuffle(struct bench *bench)
{
    uint64_t *seed = &bench->seed;
    int index = random_below(seed, MOST_VIEWS);
    if (bench->views[index].registered) {
        tiers_unregister(&bench->manager, &bench->views[index], bench->now);
    }
    if (random_below(seed, 4) > 0) {
        struct tier_view *view = add(bench, index, (uint64_t)random_below(seed, 3), 0);
        view->inputs = (struct tier_inputs){sqrt(random_unit(seed)), sqrt(random_unit(seed)),
                                            random_unit(seed), 120 * random_unit(seed)};
    }
    struct tier_settings settings = bench->manager.settings;
    tier_apply_preset(&settings, random_below(seed, 4));
    settings.cap = random_below(seed, TIER_COUNT);
    tiers_configure(&bench->manager, &settings, bench->now += 0.1);
}

TEST(random_streams_follow_the_stated_rule)
{
    for (int step = 0; step < 2000; step++) {
        shuffle(*state);
        expect_stated_rule(*state);
    }
}

TEST(the_pool_and_the_counts_hold_under_any_pressure)
{
    struct bench *bench = *state;
    struct tier_manager *manager = &bench->manager;
    for (int step = 0; step < 2000; step++) {
        manager->settings.pool_bytes = (size_t)pow(2, 16 + 10 * random_unit(&bench->seed));
        manager->settings.force =
            step % 5 == 0 ? random_below(&bench->seed, TIER_COUNT) : TIER_NOT_FORCED;
        shuffle(bench);
        size_t bytes = 0;
        ARRAY_EACH (manager->views, view) {
            bytes += tier_grant(&manager->settings, *view, (*view)->tier).bytes;
            if ((*view)->tier != TIER_OFF) {
                struct tier_frame frame = {(*view)->tier, 0.02 * random_unit(&bench->seed), 0,
                                           true};
                tiers_rendered(manager, *view, &frame);
            }
        }
        assert_true(bytes == manager->pool_used && bytes <= manager->settings.pool_bytes);
        for (int tier = TIER_MEDIUM; tier < TIER_COUNT && step % 5 != 0; tier++) {
            assert_true(count_at(bench, tier) <=
                        (tier > manager->settings.cap ? 0 : manager->settings.most[tier]));
        }
    }
}

TEST(many_streams_of_one_session_leave_room_for_the_only_one_of_another)
{
    struct bench *bench = *state;
    for (int i = 0; i < 12; i++) {
        add(bench, i, 1, 0);
    }
    assert_int_equal(add(bench, 12, 2, 0)->tier, TIER_HIGH);
    assert_true(count_at(bench, TIER_HIGH) == 3 && count_at(bench, TIER_MEDIUM) == 6);
}

TEST(forcing_overrides_the_cap_and_the_counts_until_it_is_released)
{
    struct bench *bench = *state;
    for (int i = 0; i < 5; i++) {
        add(bench, i, 1, 0);
    }
    struct tier_settings settings = bench->manager.settings;
    settings.force = TIER_HERO;
    tiers_configure(&bench->manager, &settings, 0);
    assert_int_equal(count_at(bench, TIER_HERO), 5);
    settings.force = TIER_NOT_FORCED;
    tiers_configure(&bench->manager, &settings, 0);
    assert_true(count_at(bench, TIER_HIGH) == 3 && count_at(bench, TIER_MEDIUM) == 2);
}

TEST(a_newcomer_to_a_full_pool_is_the_one_that_goes_without)
{
    struct bench *bench = *state;
    bench->manager.settings.pool_bytes = 256 * 128 * 4;
    struct tier_view *first = add(bench, 0, 1, 0), *second = add(bench, 1, 2, 1);
    assert_true(first->tier == TIER_LOW && second->tier == TIER_OFF && second->starved);
    first->inputs = (struct tier_inputs){.distance = 100};
    tiers_evaluate(&bench->manager, 0);
    assert_true(first->tier == TIER_OFF && !first->starved && second->tier == TIER_LOW);
}

TEST(a_full_pool_still_has_room_for_another_sessions_first_stream)
{
    struct bench *bench = *state;
    bench->manager.settings.pool_bytes = 3 * 256 * 128 * 4;
    for (int i = 0; i < 3; i++) {
        add(bench, i, 1, 0);
    }
    assert_int_equal(add(bench, 3, 2, 0)->tier, TIER_LOW);
    assert_true(count_at(bench, TIER_LOW) == 3 && bench->views[2].starved);
}

TEST(events_and_the_interval)
{
    struct bench *bench = *state;
    struct tier_view *view = add(bench, 0, 1, 0);
    tiers_register(&bench->manager, view, 0);
    assert_true(bench->heard[TIER_REGISTERED] == 1 && bench->last[TIER_REGISTERED].total == 1);
    assert_true(bench->heard[TIER_INITIALISED] == 1 && bench->heard[TIER_CHANGED] == 1);
    view->inputs.coverage = 0;
    assert_true(tiers_tick(&bench->manager, 0.49) == 0.5 && view->tier == TIER_HIGH);
    assert_true(tiers_tick(&bench->manager, 0.5) == 1 && view->tier == TIER_MEDIUM);
    assert_true(bench->last[TIER_CHANGED].old == TIER_HIGH &&
                bench->last[TIER_CHANGED].new == TIER_MEDIUM);
    tiers_unregister(&bench->manager, view, 1);
    tiers_unregister(&bench->manager, view, 1);
    assert_true(bench->heard[TIER_UNREGISTERED] == 1 && bench->last[TIER_UNREGISTERED].total == 0);
    assert_int_equal(bench->manager.pool_used, 0);
}

TEST(load_demotes_and_a_lighter_scene_recovers)
{
    struct bench *bench = *state;
    struct tier_view *view = add(bench, 0, 1, 0);
    render_for(bench, view, 2, 0.005, 100e-9); // 57 ms at high, where 33 are allowed.
    assert_int_equal(view->tier, TIER_MEDIUM);
    render_for(bench, view, 5, 0.001, 10e-9);
    assert_int_equal(view->tier, TIER_HIGH);
    render_for(bench, view, 5, 2, 0);
    assert_int_equal(view->tier, TIER_LOW);
}

TEST(no_steady_load_makes_a_stream_flap)
{
    struct bench *bench = *state;
    for (int round = 0; round < 200; round++) {
        double fixed = 0.06 * pow(random_unit(&bench->seed), 2);
        double per_pixel = 300e-9 * pow(random_unit(&bench->seed), 2);
        struct tier_view *view = add(bench, 0, 1, 0);
        render_for(bench, view, 60, fixed, per_pixel);
        int before = bench->heard[TIER_CHANGED];
        render_for(bench, view, 120, fixed, per_pixel);
        assert_in_range(bench->heard[TIER_CHANGED] - before, 0, 4);
        tiers_unregister(&bench->manager, view, bench->now);
    }
}

#define ON_BENCH(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scores_and_their_thresholds),
        cmocka_unit_test(a_tier_is_a_ceiling),
        ON_BENCH(random_streams_follow_the_stated_rule),
        ON_BENCH(the_pool_and_the_counts_hold_under_any_pressure),
        ON_BENCH(many_streams_of_one_session_leave_room_for_the_only_one_of_another),
        ON_BENCH(forcing_overrides_the_cap_and_the_counts_until_it_is_released),
        ON_BENCH(a_newcomer_to_a_full_pool_is_the_one_that_goes_without),
        ON_BENCH(a_full_pool_still_has_room_for_another_sessions_first_stream),
        ON_BENCH(events_and_the_interval),
        ON_BENCH(load_demotes_and_a_lighter_scene_recovers),
        ON_BENCH(no_steady_load_makes_a_stream_flap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
