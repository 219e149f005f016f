#include "daemon/schedule/tiers.h"

#include <math.h>
#include <string.h>

#define VIEW_CAPACITY 0.9 // A view's frames are drawn one after another.
#define RISE_MARGIN 0.8   // Rising needs this much headroom, so that noise does not undo it.
#define FIRST_HOLD_S 2.0
#define LONGEST_HOLD_S 64.0
#define SMOOTHING 0.25

const struct tier_settings tier_defaults = {
    .cap = TIER_HIGH,
    .force = TIER_NOT_FORCED,
    .most = {[TIER_MEDIUM] = 6, [TIER_HIGH] = 3, [TIER_HERO] = 1},
    .pool_bytes = (size_t)128 << 20,
    .cutoff = 100,
    .interval = 0.5,
    .profiles = {[TIER_LOW] = {256, 0.25, .effects = EFFECTS_BEFORE(EFFECT_SHADOWS)},
                 [TIER_MEDIUM] = {512, 0.0667, .effects = EFFECTS_BEFORE(EFFECT_MSAA)},
                 [TIER_HIGH] = {1024, 0.0333, .effects = EFFECTS_BEFORE(EFFECT_INDIRECT_LIGHT)},
                 [TIER_HERO] = {2048, 0.0167, .effects = EFFECTS_BEFORE(EFFECT_COUNT)}},
};

void tier_apply_preset(struct tier_settings *settings, enum tier_preset preset)
{
    static const struct {
        int hero, high, cap;
    } presets[] = {
        [PRESET_HIGH_END] = {2, 5, TIER_HIGH},
        [PRESET_MID_RANGE] = {1, 3, TIER_HIGH},
        [PRESET_CONSOLE] = {1, 2, TIER_HIGH},
        [PRESET_LOW_END] = {0, 1, TIER_MEDIUM},
    };
    settings->most[TIER_HERO] = presets[preset].hero;
    settings->most[TIER_HIGH] = presets[preset].high;
    settings->cap = presets[preset].cap;
}

double tier_score(const struct tier_inputs *inputs, double cutoff)
{
    double nearness = fmax(0, 1 - inputs->distance / cutoff);
    return 0.5 * inputs->coverage + 0.3 * inputs->facing + 0.1 * nearness + 0.1 * inputs->priority;
}

enum tier tier_for_score(double score)
{
    const double rounding = 1e-12; // A sum that is 0.8 on paper may fall just short of it.
    return score >= 0.8 - rounding   ? TIER_HERO
           : score >= 0.5 - rounding ? TIER_HIGH
           : score >= 0.2 - rounding ? TIER_MEDIUM
           : score > 0               ? TIER_LOW
                                     : TIER_OFF;
}

struct tier_grant tier_grant(const struct tier_settings *settings, const struct tier_view *view,
                             enum tier tier)
{
    if (tier == TIER_OFF) {
        return (struct tier_grant){.interval = INFINITY};
    }
    const struct tier_profile *profile =
        &(view->profiles ? view->profiles : settings->profiles)[tier];
    double scale = fmin(1, (double)profile->longest_side / MAX(view->width, view->height));
    int width = (int)fmax(1, round(view->width * scale));
    int height = (int)fmax(1, round(view->height * scale));
    return (struct tier_grant){.width = width,
                               .height = height,
                               .interval = fmax(view->interval, profile->least_interval),
                               .bytes = (size_t)ceil((double)width * height * view->pixel_bytes)};
}

// How much more a frame costs at `tier` than at the one below.
static double step_cost(const struct tier_settings *settings, const struct tier_view *view,
                        enum tier tier)
{
    struct tier_grant upper = tier_grant(settings, view, tier);
    struct tier_grant lower = tier_grant(settings, view, tier - 1);
    double pixels = (double)upper.width * upper.height / ((double)lower.width * lower.height);
    // Geometry costs the same at any size, so the truth lies between 1 and the ratio of pixels.
    return view->steps[tier] > 0 ? fmin(fmax(view->steps[tier], 1), pixels) : pow(pixels, 0.75);
}

static double cost_at(const struct tier_settings *settings, const struct tier_view *view,
                      enum tier tier)
{
    double cost = view->cost;
    for (enum tier step = view->cost_tier; cost > 0 && step < tier; step++) {
        cost *= step_cost(settings, view, step + 1);
    }
    for (enum tier step = view->cost_tier; cost > 0 && step > tier; step--) {
        cost /= step_cost(settings, view, step);
    }
    return cost;
}

struct claim {
    struct tier_view *view;
    double score;
    size_t place; // Among its owner's views.
    enum tier wanted, given;
    bool held_back; // By load.
};

struct totals {
    size_t bytes;
    double load;
    int views[TIER_COUNT];
};

static int compare_rank(const void *left, const void *right)
{
    const struct claim *a = left, *b = right;
    return a->score != b->score   ? ORDER_OF(b->score, a->score)
           : a->place != b->place ? ORDER_OF(a->place, b->place)
                                  : ORDER_OF(a->view->number, b->view->number);
}

static int compare_owner(const void *left, const void *right)
{
    const struct claim *a = left, *b = right;
    return a->view->owner != b->view->owner ? ORDER_OF(a->view->owner, b->view->owner)
           : !a->view->profiles != !b->view->profiles
               ? ORDER_OF(!b->view->profiles, !a->view->profiles)
               : compare_rank(a, b);
}

static enum tier wanted_tier(const struct tier_settings *settings, const struct tier_view *view,
                             double score)
{
    int own = view->profiles && view->fixed_tier != TIER_NOT_FORCED ? view->fixed_tier
                                                                    : (int)tier_for_score(score);
    return view->absent                         ? TIER_OFF
           : settings->force != TIER_NOT_FORCED ? settings->force
                                                : MIN(own, settings->cap);
}

// Best first. At equal scores every owner's first view goes before anyone's second, and its streams
// come before its portals.
static struct claim *rank_views(const struct tier_manager *manager)
{
    const struct tier_settings *settings = &manager->settings;
    size_t count = manager->views.count;
    struct claim *claims = memory_zeroed(count, sizeof *claims);
    for (size_t i = 0; i < count; i++) {
        struct claim *claim = &claims[i];
        claim->view = manager->views.items[i];
        claim->score = tier_score(&claim->view->inputs, settings->cutoff);
        claim->wanted = wanted_tier(settings, claim->view, claim->score);
    }
    memory_sort(claims, count, sizeof *claims, compare_owner);
    for (size_t i = 1; i < count; i++) {
        bool same_owner = claims[i].view->owner == claims[i - 1].view->owner;
        claims[i].place = same_owner ? claims[i - 1].place + 1 : 0;
    }
    memory_sort(claims, count, sizeof *claims, compare_rank);
    return claims;
}

static double load_at(const struct tier_settings *settings, const struct tier_view *view,
                      enum tier tier)
{
    return tier == TIER_OFF
               ? 0
               : cost_at(settings, view, tier) / tier_grant(settings, view, tier).interval;
}

// Moves the claim to `tier` if the pool, the counts and the load allow it.
static bool try_tier(const struct tier_manager *manager, struct claim *claim, enum tier tier,
                     struct totals *totals, double now)
{
    const struct tier_settings *settings = &manager->settings;
    const struct tier_view *view = claim->view;
    size_t bytes = totals->bytes - tier_grant(settings, view, claim->given).bytes +
                   tier_grant(settings, view, tier).bytes;
    double own_load = load_at(settings, view, tier);
    double load = totals->load - load_at(settings, view, claim->given) + own_load;
    if (bytes > settings->pool_bytes) {
        return false;
    }
    // Load never turns a view off: it would have no more measurements to recover by.
    if (settings->force == TIER_NOT_FORCED && tier > TIER_LOW) {
        if (totals->views[tier] >= settings->most[tier]) {
            return false;
        }
        bool rising = tier > view->tier;
        double margin = rising ? RISE_MARGIN : 1;
        double busy = own_load + view->wait / tier_grant(settings, view, tier).interval;
        if (own_load > 0 && (load > manager->capacity * margin || busy > VIEW_CAPACITY * margin)) {
            claim->held_back |= !rising;
            return false;
        }
        if (rising && now < view->hold_until) {
            return false;
        }
    }
    totals->bytes = bytes;
    totals->load = load;
    totals->views[claim->given]--;
    totals->views[tier]++;
    claim->given = tier;
    return true;
}

static void announce(struct tier_manager *manager, struct tier_notice notice)
{
    notice.total = manager->views.count;
    manager->notify(manager->context, &notice);
}

static void adopt(struct tier_manager *manager, const struct claim *claim, double now)
{
    struct tier_view *view = claim->view;
    enum tier old = view->tier;
    view->tier = claim->given;
    view->starved = claim->given == TIER_OFF && claim->wanted != TIER_OFF;
    if (claim->held_back) {
        // A rise that did not last doubles the wait before the next one.
        bool relapse = view->hold_time > 0 && now - view->risen_at < LONGEST_HOLD_S;
        view->hold_time = relapse ? fmin(2 * view->hold_time, LONGEST_HOLD_S) : FIRST_HOLD_S;
        view->hold_until = now + view->hold_time;
        view->risen_at = -INFINITY;
    } else if (view->tier > old) {
        view->risen_at = now;
    }
    if (view->tier != old) {
        announce(manager, (struct tier_notice){
                              .event = TIER_CHANGED, .view = view, .old = old, .new = view->tier});
    }
}

void tiers_evaluate(struct tier_manager *manager, double now)
{
    size_t count = manager->views.count;
    struct claim *claims = rank_views(manager);
    struct totals totals = {0};
    // Everyone gets the lowest tier before anyone gets more. Each owner's first view goes before
    // all others, portals go last, and among equals a view that has it keeps it.
    for (int round = 0; round < 6; round++) {
        for (struct claim *claim = claims; claim < claims + count; claim++) {
            int turn = (claim->view->profiles ? 4 : 2 * (claim->place > 0)) +
                       (claim->view->tier == TIER_OFF);
            if (claim->wanted > TIER_OFF && turn == round) {
                try_tier(manager, claim, TIER_LOW, &totals, now);
            }
        }
    }
    for (struct claim *claim = claims; claim < claims + count; claim++) {
        enum tier tier = claim->given == TIER_OFF ? TIER_OFF : claim->wanted;
        while (tier > TIER_LOW && !try_tier(manager, claim, tier, &totals, now)) {
            tier--;
        }
    }
    manager->pool_used = totals.bytes;
    manager->evaluated_at = now;
    for (size_t i = 0; i < count; i++) {
        adopt(manager, &claims[i], now);
    }
    free(claims);
}

size_t tiers_least_pool(const struct tier_manager *manager)
{
    size_t bytes = 0;
    ARRAY_EACH (manager->views, view) {
        bytes += tier_grant(&manager->settings, *view, MIN((*view)->tier, TIER_LOW)).bytes;
    }
    return bytes;
}

double tiers_tick(struct tier_manager *manager, double now)
{
    if (now >= manager->evaluated_at + manager->settings.interval) {
        tiers_evaluate(manager, now);
    }
    return manager->evaluated_at + manager->settings.interval;
}

void tiers_register(struct tier_manager *manager, struct tier_view *view, double now)
{
    if (view->registered) {
        return;
    }
    view->registered = true;
    view->number = ++manager->last_number;
    ARRAY_PUSH(manager->views, view);
    announce(manager, (struct tier_notice){.event = TIER_REGISTERED, .view = view});
    tiers_evaluate(manager, now);
    announce(manager, (struct tier_notice){.event = TIER_INITIALISED, .view = view});
}

void tiers_unregister(struct tier_manager *manager, struct tier_view *view, double now)
{
    if (!view->registered) {
        return;
    }
    ARRAY_EACH (manager->views, place) {
        if (*place == view) {
            *place = manager->views.items[--manager->views.count];
            break;
        }
    }
    view->registered = false;
    view->tier = TIER_OFF;
    announce(manager, (struct tier_notice){.event = TIER_UNREGISTERED, .view = view});
    tiers_evaluate(manager, now);
}

void tiers_configure(struct tier_manager *manager, const struct tier_settings *settings, double now)
{
    int old_cap = manager->settings.cap;
    manager->settings = *settings;
    if (settings->cap != old_cap) {
        announce(manager, (struct tier_notice){
                              .event = TIER_CAP_CHANGED, .old = old_cap, .new = settings->cap});
    }
    tiers_evaluate(manager, now);
}

static void learn_cost(struct tier_view *view, enum tier tier, double seconds)
{
    if (view->cost > 0 && tier == view->cost_tier) {
        view->cost += SMOOTHING * (seconds - view->cost);
    } else if (seconds > 0) {
        if (view->cost > 0 && tier == view->cost_tier + 1) {
            view->steps[tier] = seconds / view->cost;
        } else if (view->cost > 0 && tier + 1 == view->cost_tier) {
            view->steps[tier + 1] = view->cost / seconds;
        }
        view->cost = seconds;
        view->cost_tier = tier;
    }
}

void tiers_rendered(struct tier_manager *manager, struct tier_view *view,
                    const struct tier_frame *frame)
{
    if (frame->typical) {
        learn_cost(view, frame->tier, frame->seconds);
        view->wait += SMOOTHING * (frame->waited - view->wait);
    }
    announce(manager, (struct tier_notice){.event = TIER_RENDERED,
                                           .view = view,
                                           .new = frame->tier,
                                           .seconds = frame->seconds});
}

void tiers_init(struct tier_manager *manager, tier_notify_fn *notify, void *context)
{
    *manager =
        (struct tier_manager){.settings = tier_defaults, .notify = notify, .context = context};
}

void tiers_finish(struct tier_manager *manager)
{
    free(manager->views.items);
}
