#include "daemon/world/outdoors/refresh.h"

#include "core/base/clock.h"
#include "daemon/world/internal.h"
#include "daemon/world/outdoors/generation.h"
#include "daemon/world/revisions/revision.h"

double refresh_clock(struct world *world)
{
    double now = clock_now();
    world->listener.clock +=
        world->refresh_paused || world->clocked_at == 0 ? 0 : now - world->clocked_at;
    world->clocked_at = now;
    return world->listener.clock;
}

bool refresh_tick(struct world *world)
{
    refresh_clock(world);
    // While one generation runs, further changes merge.
    if (generation_is_done(world->generation)) {
        listener_tick(&world->listener, &world->journal, false);
    } else {
        listener_read(&world->listener, &world->journal);
    }
    return listener_owes(&world->listener);
}

bool refresh_owed(struct world *world, struct error *err)
{
    if (world->scatters.count == 0) {
        return true;
    }
    if (!revision_affordable(world, err)) {
        return false;
    }
    refresh_clock(world);
    listener_tick(&world->listener, &world->journal, true);
    return true;
}

bool refresh_before_edit(struct world *world, uint32_t terrain, enum change edit, struct error *err)
{
    if (!listener_must_precede(&world->listener, terrain, edit)) {
        return true;
    }
    if (!revision_affordable(world, err)) {
        return false;
    }
    refresh_clock(world);
    listener_precede(&world->listener, terrain, edit);
    return true;
}

double refresh_seconds(const struct world *world)
{
    const struct generation *generation = world->generation;
    while (!generation_is_done(generation)) {
        generation = generation->before;
    }
    return generation ? generation->seconds : 0;
}

static size_t extra_bytes(size_t entries)
{
    return (MAX(entries, JOURNAL_CAPACITY) - JOURNAL_CAPACITY) * sizeof(struct journal_entry);
}

bool refresh_set_capacity(struct world *world, size_t entries, struct error *err)
{
    if (entries > world->journal.capacity && !world_admit(world, extra_bytes(entries), err)) {
        return false;
    }
    ledger_refund(world->ledger, extra_bytes(world->journal.capacity));
    ledger_charge(world->ledger, extra_bytes(entries));
    journal_resize(&world->journal, entries);
    return true;
}
