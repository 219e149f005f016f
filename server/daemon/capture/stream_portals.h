// The portals that an adaptive stream sees, as members of the tiers' budget and pool.
#pragma once
#include "daemon/capture/capture.h"

struct stream;

struct stream_portal {
    struct stream *stream;
    char name[LIMIT_NAME_BYTES + 1];
    uint32_t id;
    uint64_t loads, nudges;
    struct tier_view view;
    struct tier_profile profiles[TIER_COUNT];
    struct tier_choice tier_choice; // In the latest frame.
    struct pool_target *target;
    double due; // When its picture is to be drawn again.
};

// Scores what a frame that is about to start sees, and gives its job the tiers and the targets.
void stream_portals_plan(struct stream *stream, struct capture *frame);

// Reports what a finished frame's portals cost, and returns the sum.
double stream_portals_measure(struct stream *stream, const struct capture *frame, bool typical);

// Lets go of those that no longer run in the world; with NULL, of all.
void stream_portals_prune(struct stream *stream, const struct world *world);

// Its picture no longer suits its tier.
void stream_portal_drop_target(struct stream_portal *portal);
