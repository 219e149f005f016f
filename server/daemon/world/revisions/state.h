// What a capture is made from: a world as it is now, or as it was when a client held it.
#pragma once
#include "daemon/world/revisions/revision.h"

// For the present, set `world` alone.
struct state {
    struct world *world;       // NULL in a held state, which may outlive it.
    struct revision *revision; // This and the rest are those of a held state.
    struct named_camera *cameras;
    struct quality_change quality;
};

// The memory that holding takes at once. The world pays for what its later edits copy.
size_t state_cost(const struct world *world);

struct state state_hold(struct world *world);
void state_release(struct state *state);

// End the hold with revision_release.
struct revision *state_hold_revision(const struct state *state);

struct quality_change state_quality(const struct state *state);

// Ids mean the same in two states of a world only if these are equal.
uint64_t state_loads(const struct state *state);

const struct mounted_camera *state_find_camera(const struct state *state, const char *name,
                                               struct error *err);

// A camera in the world, and how its parent moves it.
struct placed_camera {
    struct camera camera; // A lidar borrows its elevations from the camera that was placed.
    struct vec3 velocity, spin;
};

bool state_place_camera(const struct state *state, const struct mounted_camera *mounted,
                        struct placed_camera *placed, struct error *err);
