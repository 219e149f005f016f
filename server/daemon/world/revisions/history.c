// The earlier states of a world that its delayed portals show.
#include "daemon/world/internal.h"

#include "daemon/world/revisions/revision.h"

enum { MOST_STATES = 256 };

double history_delay(const struct portal_style *style)
{
    return style->delay_frames * style->profiles[TIER_MEDIUM].least_interval;
}

static double longest_delay(const struct world *world)
{
    double longest = 0;
    ARRAY_EACH (world->portals, object) {
        longest = fmax(longest, history_delay(&(*object)->portal->style));
    }
    return longest;
}

static void forget(struct world *world, size_t first, size_t count)
{
    struct revision **states = world->history.items;
    for (size_t i = first; i < first + count; i++) {
        revision_release(states[i]);
    }
    for (size_t i = first; i + count < world->history.count; i++) {
        states[i] = states[i + count];
    }
    world->history.count -= count;
}

// The place of the last state that is no later than `time`, or of the oldest. A time that is a
// whole number of intervals may have been rounded either way.
static size_t place_at(const struct world *world, double time)
{
    double rounding = 1e-9 + 1e-15 * fabs(time);
    size_t place = 0;
    while (place + 1 < world->history.count &&
           world->history.items[place + 1]->time <= time + rounding) {
        place++;
    }
    return place;
}

struct revision *history_at(const struct world *world, double delay)
{
    return delay > 0 && world->history.count > 0
               ? world->history.items[place_at(world, world->time - delay)]
               : NULL;
}

void history_forget(struct world *world)
{
    forget(world, 0, world->history.count);
}

void history_prune(struct world *world)
{
    double delay = world->history.count > 0 ? longest_delay(world) : 0;
    forget(world, 0, delay > 0 ? place_at(world, world->time - delay) : world->history.count);
}

// Drops the state that is nearest in time to those on either side of it.
static void thin(struct world *world)
{
    struct revision **states = world->history.items;
    size_t least = 1;
    for (size_t i = 2; i + 1 < world->history.count; i++) {
        if (states[i + 1]->time - states[i - 1]->time <
            states[least + 1]->time - states[least - 1]->time) {
            least = i;
        }
    }
    forget(world, least, 1);
}

void history_pass_time(struct world *world, double time)
{
    if (time < world->time) {
        history_forget(world);
    } else if (time > world->time && longest_delay(world) > 0) {
        listener_tick(&world->listener, &world->journal, true);
        ARRAY_PUSH(world->history, revision_for_history(world));
    }
    world->time = time;
    history_prune(world);
    if (world->history.count > MOST_STATES) {
        thin(world);
    }
}
