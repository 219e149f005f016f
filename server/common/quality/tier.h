// The levels at which a stream or a portal may be drawn.
#pragma once
#include "common/quality/quality.h"

enum tier { TIER_OFF, TIER_LOW, TIER_MEDIUM, TIER_HIGH, TIER_HERO, TIER_COUNT };
#define TIER_NAMES "off low medium high hero"

enum { TIER_NOT_FORCED = -1 };

// The tiers that a request and a world fix for portals, or TIER_NOT_FORCED.
struct fixed_tiers {
    int request, world;
};

// A profile's `longest_side`, until it is changed.
#define TIER_DEFAULT_SIDE(tier) (128 << (tier))

struct tier_profile {
    int longest_side;
    double least_interval; // Seconds.
    unsigned effects;      // A bit for each enum effect that it allows.
    bool clip_plane;       // Only a portal's has a use for it.
};
