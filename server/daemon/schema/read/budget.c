#include "daemon/schema/read.h"

enum { MOST_VIEWS = 1 << 20, MEGABYTE = 1 << 20 };

static const struct key pace_rows[] = {
    {"least_interval_s", KEY_NUMBER(tier_profile, least_interval, 0, 100),
     .doc = "The least time between two pictures."},
    {"effects", KEY_CHOICES(tier_profile, effects, EFFECT_NAMES),
     .doc = "The effects that it allows."},
};
static const struct keys pace_keys = {KEYS("pace", tier_profile, pace_rows)};

static const struct key profile_rows[] = {
    {"longest_side", KEY_NUMBER(tier_profile, longest_side, 1, LIMIT_IMAGE_SIDE),
     .doc = "The most pixels along a picture's side."},
    {KEY_WITH(pace_keys)},
};
static const struct keys profile_keys = {KEYS("profile", tier_profile, profile_rows)};

static const struct key portal_profile_rows[] = {
    {"longest_side", KEY_NUMBER(tier_profile, longest_side, 1, LIMIT_SURFACE_SIDE),
     .doc = "The most pixels along its picture's side."},
    {KEY_WITH(pace_keys)},
    {"clip_plane", KEY_BOOL(tier_profile, clip_plane),
     .doc = "Keeps what is behind the glass out of `rgb`."},
};
static const struct keys portal_profile_keys = {
    KEYS("surface_profile", tier_profile, portal_profile_rows)};

struct profiles {
    struct tier_profile at[TIER_COUNT];
};

#define PROFILE_ROW(name, tier, table)                                                  \
    {                                                                                   \
        name, KEY_STRUCT(profiles, at[tier], table), .doc = "The profile at this tier." \
    }
#define PROFILE_ROWS(table)                                                         \
    PROFILE_ROW("low", TIER_LOW, table), PROFILE_ROW("medium", TIER_MEDIUM, table), \
        PROFILE_ROW("high", TIER_HIGH, table), PROFILE_ROW("hero", TIER_HERO, table)

static const struct key profiles_rows[] = {PROFILE_ROWS(profile_keys)};
static const struct keys profiles_keys = {KEYS("profiles", profiles, profiles_rows)};
static const struct key portal_profiles_rows[] = {PROFILE_ROWS(portal_profile_keys)};
const struct keys portal_profiles_keys = {KEYS("surface_profiles", profiles, portal_profiles_rows)};

#define KEY_COUNT(tier)                                   \
    KEY_NUMBER(tier_settings, most[tier], 0, MOST_VIEWS), \
        .doc = "How many views may have this tier."
static const struct key count_rows[] = {
    {"hero", KEY_COUNT(TIER_HERO)},
    {"high", KEY_COUNT(TIER_HIGH)},
    {"medium", KEY_COUNT(TIER_MEDIUM)},
};
static const struct keys count_keys = {KEYS("counts", tier_settings, count_rows)};

static void write_megabytes(const struct key *key, const void *member, const struct key_output *out)
{
    json_put_megabytes(out->json, key->name, *(const size_t *)member);
}

static const struct key_type key_megabytes = {"number", .write = write_megabytes};

static const struct key rows[] = {
    {"preset", .form = "choice", .choices = TIER_PRESET_NAMES, .fallback = "`mid-range`",
     .doc = "Sets `cap` and two of the `counts`, before the other keys apply."},
    {"cap", KEY_CHOICE(tier_settings, cap, TIER_NAMES),
     .doc = "The highest tier that a score can earn."},
    {"force", KEY_CHOICE(tier_settings, force, TIER_NAMES), .flags = KEY_NULL_RESETS,
     .doc =
         "A tier that overrides scores, cap, counts and load, but not the pool. Null ends that."},
    {"counts", .type = &key_struct, .keys = &count_keys, .doc = "The most views at each tier."},
    {"pool_mb", KEY_AT(tier_settings, pool_bytes, &key_megabytes), KEY_RANGE(0, INFINITY),
     .doc = "The memory that adaptive streams are rendered into."},
    {"cutoff_m", KEY_NUMBER(tier_settings, cutoff, 1e-3, LIMIT_COORDINATE),
     .doc = "The distance at which nearness is 0."},
    {"interval_s", KEY_NUMBER(tier_settings, interval, 0.01, 3600),
     .doc = "How often tiers are given out."},
    {"profiles", KEY_STRUCT(tier_settings, profiles, profiles_keys),
     .doc = "For `low`, `medium`, `high` and `hero`: the `longest_side`, the `least_interval_s`, "
            "and the `effects` that it allows."},
};
const struct keys budget_keys = {KEYS("budget", tier_settings, rows), .defaults = &tier_defaults};

bool read_budget(const cJSON *json, size_t ceiling, struct tier_settings *settings,
                 struct error *err)
{
    int preset = -1;
    double pool_mb = (double)settings->pool_bytes / MEGABYTE;
    if (!json_choice(json, "preset", TIER_PRESET_NAMES, &preset, err) ||
        !json_number(json, "pool_mb", 0, (double)ceiling / MEGABYTE, &pool_mb, err)) {
        return false;
    }
    if (preset >= 0) {
        tier_apply_preset(settings, preset);
    }
    settings->pool_bytes = (size_t)(pool_mb * MEGABYTE);
    return keys_read(&budget_keys, json, settings, err);
}
