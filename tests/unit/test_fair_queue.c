// One simulated worker serves clients that always have a capture waiting.
#include <math.h>
#include <stdlib.h>

#include "daemon/schedule/fair_queue.h"
#include "unit.h"

enum { MOST_CLIENTS = 8 };

struct client {
    struct fair_flow flow;
    struct fair_ticket ticket;
    double cost, used, last_served, longest_wait;
    bool blocked;
};

struct simulation {
    struct fair_queue queue;
    struct client clients[MOST_CLIENTS];
    double now;
};

static bool unless_blocked(const struct fair_ticket *ticket)
{
    return !((const struct client *)ticket->flow)->blocked;
}

static struct client *join(struct simulation *sim, int index, double weight, double cost)
{
    struct client *client = &sim->clients[index];
    *client = (struct client){
        .flow.weight = weight, .ticket.estimate = cost, .cost = cost, .last_served = sim->now};
    sim->queue.can_start = unless_blocked;
    fair_queue_push(&sim->queue, &client->flow, &client->ticket);
    return client;
}

static void serve(struct simulation *sim, double seconds)
{
    for (double end = sim->now + seconds; sim->now < end;) {
        struct fair_ticket *ticket = fair_queue_next(&sim->queue);
        struct client *client = (struct client *)ticket->flow;
        fair_queue_start(&sim->queue, ticket, sim->now);
        client->longest_wait = fmax(client->longest_wait, sim->now - client->last_served);
        client->last_served = sim->now += client->cost;
        client->used += client->cost;
        fair_queue_settle(ticket, client->cost);
        fair_queue_push(&sim->queue, &client->flow, ticket);
    }
}

TEST(time_follows_the_weights_whatever_the_costs_and_estimates)
{
    for (uint64_t round = 0; round < 50; round++) {
        uint64_t seed = round;
        struct simulation sim = {0};
        int count = 2 + random_below(&seed, MOST_CLIENTS - 1);
        double weights = 0;
        for (int i = 0; i < count; i++) {
            struct client *client =
                join(&sim, i, 0.5 + 4 * random_unit(&seed), 0.001 * pow(200, random_unit(&seed)));
            client->ticket.estimate *= pow(100, random_unit(&seed) - 0.5);
            weights += client->flow.weight;
        }
        serve(&sim, 200);
        for (int i = 0; i < count; i++) {
            const struct client *client = &sim.clients[i];
            assert_true(fabs(client->used - sim.now * client->flow.weight / weights) < 0.5);
        }
    }
}

TEST(the_lightest_client_is_not_starved)
{
    struct simulation sim = {0};
    join(&sim, 0, 100, 0.01);
    struct client *light = join(&sim, 1, 0.01, 0.001);
    serve(&sim, 100);
    // Its share is one part in 10,001, so each of its captures is due after 10 s.
    assert_true(light->used >= 0.009 && light->longest_wait < 10.1);
}

TEST(neither_arriving_late_nor_being_blocked_earns_credit)
{
    struct simulation sim = {0};
    struct client *steady = join(&sim, 0, 1, 0.01), *blocked = join(&sim, 1, 1, 0.01);
    blocked->blocked = true;
    serve(&sim, 60);
    assert_true(blocked->used == 0);
    blocked->blocked = false;
    struct client *late = join(&sim, 2, 1, 0.01);
    serve(&sim, 3);
    assert_true(steady->longest_wait < 0.2);
    assert_true(fabs(late->used - 1) < 0.1 && fabs(blocked->used - 1) < 0.1);
}

TEST(the_lane_takes_short_work_from_behind_long_work)
{
    struct simulation sim = {0};
    struct fair_ticket *large = &join(&sim, 0, 1, 1)->ticket;
    fair_queue_start(&sim.queue, large, 0);
    join(&sim, 1, 1, 0.2);
    assert_null(fair_queue_next_short(&sim.queue, &large, 1, 0));
    struct fair_ticket small = {.estimate = 0.002};
    fair_queue_push(&sim.queue, &sim.clients[1].flow, &small);
    assert_ptr_equal(fair_queue_next_short(&sim.queue, &large, 1, 0), &small);
}

TEST(the_lane_opens_when_a_job_outlasts_its_estimate)
{
    struct simulation sim = {0};
    struct fair_ticket *running = &join(&sim, 0, 1, 0.002)->ticket;
    fair_queue_start(&sim.queue, running, 0);
    struct fair_ticket *waiting = &join(&sim, 1, 1, 0.002)->ticket;
    assert_null(fair_queue_next_short(&sim.queue, &running, 1, 0.001));
    assert_ptr_equal(fair_queue_next_short(&sim.queue, &running, 1, 0.02), waiting);
}

TEST(jobs_that_are_only_slowed_do_not_open_the_lane_to_their_like)
{
    struct simulation sim = {0};
    struct fair_ticket *running = &join(&sim, 0, 1, 0.025)->ticket;
    fair_queue_start(&sim.queue, running, 0);
    struct fair_ticket *waiting = &join(&sim, 1, 1, 0.025)->ticket;
    assert_null(fair_queue_next_short(&sim.queue, &running, 1, 0.2));
    assert_ptr_equal(fair_queue_next_short(&sim.queue, &running, 1, 1), waiting);
}

TEST(a_flow_passes_its_own_work_only_with_something_smaller)
{
    struct simulation sim = {0};
    struct client *client = join(&sim, 0, 1, 0.002);
    struct fair_ticket *running = &client->ticket;
    struct fair_ticket equal = {.size = 100, .estimate = 0.002},
                       small = {.size = 10, .estimate = 0.002};
    running->size = 100;
    fair_queue_start(&sim.queue, running, 0);
    fair_queue_push(&sim.queue, &client->flow, &equal);
    assert_null(fair_queue_next_short(&sim.queue, &running, 1, 1));
    fair_queue_push(&sim.queue, &client->flow, &small);
    assert_ptr_equal(fair_queue_next_short(&sim.queue, &running, 1, 1), &small);
}

TEST(the_lane_gives_no_more_than_a_fair_share)
{
    struct simulation sim = {0};
    struct fair_ticket *large = &join(&sim, 0, 10, 1)->ticket;
    fair_queue_start(&sim.queue, large, 0);
    struct client *greedy = join(&sim, 1, 1, 0.002);
    for (int step = 0; step < 5000; step++) {
        if (fair_queue_next_short(&sim.queue, &large, 1, step * 0.002)) {
            fair_queue_start(&sim.queue, &greedy->ticket, step * 0.002);
            greedy->used += greedy->cost;
            fair_queue_push(&sim.queue, &greedy->flow, &greedy->ticket);
        }
    }
    assert_true(greedy->used > 0.9 && greedy->used < 1.2);
}

TEST(live_tickets_pass_exact_ones_and_keep_their_own_order)
{
    struct simulation sim = {0};
    struct client *client = join(&sim, 0, 1, 1);
    struct fair_ticket live[2] = {{.live = true}, {.live = true}};
    fair_queue_push(&sim.queue, &client->flow, &live[0]);
    fair_queue_push(&sim.queue, &client->flow, &live[1]);
    struct fair_ticket *expected[] = {&live[0], &live[1], &client->ticket};
    for (int i = 0; i < 3; i++) {
        assert_ptr_equal(fair_queue_next(&sim.queue), expected[i]);
        fair_queue_remove(&sim.queue, expected[i]);
    }
    assert_null(fair_queue_next(&sim.queue));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(time_follows_the_weights_whatever_the_costs_and_estimates),
        cmocka_unit_test(the_lightest_client_is_not_starved),
        cmocka_unit_test(neither_arriving_late_nor_being_blocked_earns_credit),
        cmocka_unit_test(the_lane_takes_short_work_from_behind_long_work),
        cmocka_unit_test(the_lane_opens_when_a_job_outlasts_its_estimate),
        cmocka_unit_test(jobs_that_are_only_slowed_do_not_open_the_lane_to_their_like),
        cmocka_unit_test(a_flow_passes_its_own_work_only_with_something_smaller),
        cmocka_unit_test(the_lane_gives_no_more_than_a_fair_share),
        cmocka_unit_test(live_tickets_pass_exact_ones_and_keep_their_own_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
