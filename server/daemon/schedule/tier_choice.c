#include "daemon/schedule/tier_choice.h"

#include "common/portal/screen_area.h"

static struct verdict judge(const struct surface_row *row, const struct camera *camera)
{
    const double cutoff = tier_defaults.cutoff;
    struct verdict verdict = {.inputs = {.priority = row->style.priority}};
    struct tier_inputs *inputs = &verdict.inputs;
    if (!row->live) {
        return verdict;
    }
    inputs->facing = fmax(footprint_facing(camera, &row->frame), 0);
    inputs->distance = surface_distance(&row->frame, affine_column(&camera->pose, 3));
    if (inputs->facing > 0) {
        inputs->coverage =
            row->fill * footprint_of(camera, &row->frame, footprint_square, 4, NULL).coverage;
    }
    verdict.in_view = inputs->coverage > 0;
    verdict.nearness = fmax(0, 1 - inputs->distance / cutoff);
    verdict.score = verdict.in_view && inputs->distance <= cutoff ? tier_score(inputs, cutoff) : 0;
    return verdict;
}

static int compare_best_first(const void *left, const void *right)
{
    const struct verdict *a = *(struct verdict *const *)left, *b = *(struct verdict *const *)right;
    return a->score != b->score ? ORDER_OF(b->score, a->score) : ORDER_OF(a, b);
}

void verdicts_reach(const struct surface_row *rows, size_t count, const struct camera *camera,
                    struct fixed_tiers fixed, struct verdict *verdicts)
{
    ARRAY(struct verdict *) scored = {0};
    for (size_t i = 0; i < count; i++) {
        int tier = verdict_fixed_tier(&rows[i], fixed);
        verdicts[i] = judge(&rows[i], camera);
        if (verdicts[i].in_view && tier != TIER_NOT_FORCED) {
            verdicts[i].tier = tier;
        } else {
            ARRAY_PUSH(scored, &verdicts[i]);
        }
    }
    ARRAY_SORT(scored, compare_best_first);
    int taken[TIER_COUNT] = {0};
    ARRAY_EACH (scored, verdict) {
        enum tier tier = tier_for_score((*verdict)->score);
        while (tier > TIER_LOW && taken[tier] >= tier_defaults.most[tier]) {
            tier--;
        }
        taken[(*verdict)->tier = tier]++;
    }
    free(scored.items);
}
