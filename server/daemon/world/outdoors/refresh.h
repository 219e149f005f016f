// Drives a world's listener.
#pragma once
#include "daemon/world/world.h"

// Brings the listener's clock up to the present, unless it is paused, and returns it.
double refresh_clock(struct world *world);

// Starts the refreshes that are due. Returns whether a later tick has anything to do.
bool refresh_tick(struct world *world);

// Starts all that are owed, unless memory is too short to hold the world as it is.
bool refresh_owed(struct world *world, struct error *err);

// The same for those that cannot wait until after this edit of a terrain.
bool refresh_before_edit(struct world *world, uint32_t terrain, enum change edit,
                         struct error *err);

// Seconds that its finished generations took.
double refresh_seconds(const struct world *world);

bool refresh_set_capacity(struct world *world, size_t entries, struct error *err);
