#include "daemon/schedule/tier_choice.h"

#include "common/portal/screen_area.h"

static struct tier_choice judge(const struct portal_row *row, const struct camera *camera)
{
    const double cutoff = tier_defaults.cutoff;
    struct tier_choice tier_choice = {.inputs = {.priority = row->style.priority}};
    struct tier_inputs *inputs = &tier_choice.inputs;
    if (!row->live) {
        return tier_choice;
    }
    inputs->facing = fmax(screen_area_facing(camera, &row->frame), 0);
    inputs->distance = portal_distance(&row->frame, affine_column(&camera->pose, 3));
    if (inputs->facing > 0) {
        inputs->coverage =
            row->fill * screen_area_of(camera, &row->frame, screen_area_square, 4, NULL).coverage;
    }
    tier_choice.in_view = inputs->coverage > 0;
    tier_choice.nearness = fmax(0, 1 - inputs->distance / cutoff);
    tier_choice.score = tier_choice.in_view ? tier_score(inputs, cutoff) : 0;
    return tier_choice;
}

static int compare_best_first(const void *left, const void *right)
{
    const struct tier_choice *a = *(struct tier_choice *const *)left,
                             *b = *(struct tier_choice *const *)right;
    return a->score != b->score ? ORDER_OF(b->score, a->score) : ORDER_OF(a, b);
}

void tier_choices_reach(const struct portal_row *rows, size_t count, const struct camera *camera,
                        struct fixed_tiers fixed, struct tier_choice *tier_choices)
{
    ARRAY(struct tier_choice *) scored = {0};
    for (size_t i = 0; i < count; i++) {
        int tier = portal_fixed_tier(&rows[i], fixed);
        tier_choices[i] = judge(&rows[i], camera);
        if (tier_choices[i].in_view && tier != TIER_NOT_FORCED) {
            tier_choices[i].tier = tier;
        } else {
            ARRAY_PUSH(scored, &tier_choices[i]);
        }
    }
    ARRAY_SORT(scored, compare_best_first);
    int taken[TIER_COUNT] = {0};
    ARRAY_EACH (scored, tier_choice) {
        enum tier tier = tier_for_score((*tier_choice)->score);
        while (tier > TIER_LOW && taken[tier] >= tier_defaults.most[tier]) {
            tier--;
        }
        taken[(*tier_choice)->tier = tier]++;
    }
    free(scored.items);
}
