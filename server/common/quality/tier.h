// The levels at which a stream or a portal may be drawn.
#pragma once
#include "common/quality/quality.h"

enum tier { TIER_OFF, TIER_LOW, TIER_MEDIUM, TIER_HIGH, TIER_HERO, TIER_COUNT };
#define TIER_NAMES "off low medium high hero"

enum { TIER_NOT_FORCED = -1 };

struct tier_profile {
    int longest_side;
    double least_interval; // Seconds.
    unsigned effects;      // A bit for each enum effect that it allows.
    bool clip_plane;       // Only a portal's has a use for it.
};
