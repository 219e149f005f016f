// Gives each adaptive view a tier. Pure logic: the caller passes the time and the measurements.
#pragma once
#include <stdbool.h>

#include "common/quality/tier.h"
#include "core/base/memory.h"

enum tier_preset { PRESET_HIGH_END, PRESET_MID_RANGE, PRESET_CONSOLE, PRESET_LOW_END };
#define TIER_PRESET_NAMES "high-end mid-range console low-end"

struct tier_settings {
    int cap;              // enum tier.
    int force;            // enum tier, or TIER_NOT_FORCED.
    int most[TIER_COUNT]; // Views at each tier; read from medium up.
    size_t pool_bytes;
    double cutoff;   // Metres.
    double interval; // Seconds between evaluations.
    struct tier_profile profiles[TIER_COUNT];
};

extern const struct tier_settings tier_defaults;

void tier_apply_preset(struct tier_settings *settings, enum tier_preset preset);

struct tier_inputs {
    double coverage, facing, priority; // In 0..1.
    double distance;                   // Metres.
};

double tier_score(const struct tier_inputs *inputs, double cutoff);
enum tier tier_for_score(double score);

struct tier_view {
    // Its owner gives these, and may change them while it is registered.
    uint64_t owner; // Ties are shared out among owners.
    struct tier_inputs inputs;
    int width, height;
    double interval;
    double pixel_bytes;

    // The same, for a portal alone.
    const struct tier_profile *profiles;
    int fixed_tier; // In place of its score, or TIER_NOT_FORCED.
    bool absent;    // It is out of view, and off whatever is forced.

    // The manager's answer.
    enum tier tier;
    bool starved; // It is off only because the pool is full.

    bool registered;
    uint64_t number;
    double cost; // Seconds for a frame at `cost_tier`; 0 until measured.
    enum tier cost_tier;
    double wait;                  // Seconds that a frame waits for its turn.
    double steps[TIER_COUNT];     // Measured cost of a tier over the one below; 0 if unknown.
    double hold_until, hold_time; // After a demotion for load, it does not rise for a while.
    double risen_at;
};

// What a view gets at a tier: never more than it asked for.
struct tier_grant {
    int width, height; // 0 when off.
    double interval;
    size_t bytes;
};

struct tier_grant tier_grant(const struct tier_settings *settings, const struct tier_view *view,
                             enum tier tier);

enum tier_event {
    TIER_REGISTERED,
    TIER_UNREGISTERED,
    TIER_INITIALISED,
    TIER_CHANGED,
    TIER_CAP_CHANGED,
    TIER_RENDERED
};
#define TIER_EVENT_NAMES "registered unregistered initialised tier_changed cap_changed rendered"

struct tier_notice {
    enum tier_event event;
    struct tier_view *view; // NULL when the cap changed.
    enum tier old, new;
    size_t total;
    double seconds;
};

// It must not call back into the manager.
typedef void tier_notify_fn(void *context, const struct tier_notice *notice);

struct tier_manager {
    struct tier_settings settings;
    double capacity; // Seconds of rendering each second that the views may take together.
    tier_notify_fn *notify;
    void *context;

    ARRAY(struct tier_view *) views;
    uint64_t last_number;
    size_t pool_used;
    double evaluated_at;
};

// With tier_defaults, and no capacity yet.
void tiers_init(struct tier_manager *manager, tier_notify_fn *notify, void *context);
void tiers_finish(struct tier_manager *manager);

// These three evaluate at once. Registering twice, or leaving twice, changes nothing.
void tiers_register(struct tier_manager *manager, struct tier_view *view, double now);
void tiers_unregister(struct tier_manager *manager, struct tier_view *view, double now);
void tiers_configure(struct tier_manager *manager, const struct tier_settings *settings,
                     double now);

// What the pool needs to give the lowest tier to each view that is not off.
size_t tiers_least_pool(const struct tier_manager *manager);

void tiers_evaluate(struct tier_manager *manager, double now);

// Evaluates if the interval has passed, and returns when the next evaluation is due.
double tiers_tick(struct tier_manager *manager, double now);

struct tier_frame {
    enum tier tier;
    double seconds, waited;
    bool typical; // False if it paid for something that later frames will not.
};

void tiers_rendered(struct tier_manager *manager, struct tier_view *view,
                    const struct tier_frame *frame);
