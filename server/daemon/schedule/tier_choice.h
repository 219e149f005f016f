// The score and the tier of each portal, for one camera of an exact capture.
#pragma once
#include "common/portal/portal.h"
#include "daemon/schedule/tiers.h"

struct tier_choice {
    bool in_view; // Live, and facing the camera in its image.
    struct tier_inputs inputs;
    double nearness, score;
    enum tier tier;
    bool captured; // Its picture is drawn for this frame.
};

// The tiers that a request and a world fix, or TIER_NOT_FORCED.
struct fixed_tiers {
    int request, world;
};

// Fills one tier choice for each row.
void tier_choices_reach(const struct portal_row *rows, size_t count, const struct camera *camera,
                        struct fixed_tiers fixed, struct tier_choice *tier_choices);

static inline int tier_choice_fixed_tier(const struct portal_row *row, struct fixed_tiers fixed)
{
    return fixed.request != TIER_NOT_FORCED     ? fixed.request
           : row->style.tier != TIER_NOT_FORCED ? row->style.tier
                                                : fixed.world;
}
