#include "daemon/schema/read.h"

enum { MOST_VIEWS = 1 << 20, MEGABYTE = 1 << 20 };

static const struct key pace_rows[] = {
    {"least_interval_s", KEY_NUMBER(tier_profile, least_interval, 0, 100),
     .doc = "The minimum time between two rendered frames, in seconds."},
    {"effects", KEY_CHOICES(tier_profile, effects, EFFECT_NAMES),
     .doc = "The rendering effects that are allowed at this tier."},
};
static const struct keys pace_keys = {KEYS("pace", tier_profile, pace_rows)};

static const struct key profile_rows[] = {
    {"longest_side", KEY_NUMBER(tier_profile, longest_side, 1, LIMIT_IMAGE_SIDE),
     .doc = "The maximum width and height of a frame, in pixels."},
    {KEY_WITH(pace_keys)},
};
static const struct keys profile_keys = {KEYS("profile", tier_profile, profile_rows)};

static const struct key portal_profile_rows[] = {
    {"longest_side", KEY_NUMBER(tier_profile, longest_side, 1, LIMIT_SURFACE_SIDE),
     .doc = "The maximum width and height of the surface's view, in pixels."},
    {KEY_WITH(pace_keys)},
    {"clip_plane", KEY_BOOL(tier_profile, clip_plane),
     .doc = "Whether objects on the wrong side of the surface's plane are clipped from its view at "
            "this tier."},
};
static const struct keys portal_profile_keys = {
    KEYS("surface_profile", tier_profile, portal_profile_rows)};

struct profiles {
    struct tier_profile at[TIER_COUNT];
};

#define PROFILE_ROW(name, tier, table)                                                            \
    {                                                                                             \
        name, KEY_STRUCT(profiles, at[tier], table), .doc = "The limits that apply at this tier." \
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
        .doc = "The maximum number of streams and surfaces at this tier."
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
     .doc = "Sets `cap`, `counts.hero` and `counts.high` together. Other keys in the same request "
            "override it."},
    {"cap", KEY_CHOICE(tier_settings, cap, TIER_NAMES),
     .doc = "The highest tier that a score can earn."},
    {"force", KEY_CHOICE(tier_settings, force, TIER_NAMES), .flags = KEY_NULL_RESETS,
     .doc = "Forces this tier regardless of scores, `cap`, `counts` and load. `pool_mb` still "
            "applies. Null stops forcing it."},
    {"counts", .type = &key_struct, .keys = &count_keys,
     .doc = "Limits how many streams and surfaces may have each tier."},
    {"pool_mb", KEY_AT(tier_settings, pool_bytes, &key_megabytes), KEY_RANGE(0, INFINITY),
     .doc = "The size of the memory pool that adaptive streams are rendered into, in megabytes."},
    {"cutoff_m", KEY_NUMBER(tier_settings, cutoff, 1e-3, LIMIT_COORDINATE),
     .doc = "The distance in metres at which the nearness term of a score falls to 0."},
    {"interval_s", KEY_NUMBER(tier_settings, interval, 0.01, 3600),
     .doc = "The time between two assignments of tiers, in seconds."},
    {"profiles", KEY_STRUCT(tier_settings, profiles, profiles_keys),
     .doc = "The limits of each tier (`low`, `medium`, `high` and `hero`): `longest_side` in "
            "pixels, `least_interval_s` between frames, and the allowed `effects`."},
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
