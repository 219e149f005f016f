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

// Fills one tier choice for each row.
void tier_choices_reach(const struct portal_row *rows, size_t count, const struct camera *camera,
                        struct fixed_tiers fixed, struct tier_choice *tier_choices);
