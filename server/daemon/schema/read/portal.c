#include "daemon/schema/read.h"

#include "core/base/words.h"

#define LINK_KEYS "target camera fov_deg offset stand_in active delay_frames"
#define DEFAULT_FOV_DEG 90
#define DEFAULT_EFFECTS (1u << EFFECT_SHADOWS | 1u << EFFECT_DYNAMIC_LIGHTS)

static const struct portal_spec default_profiles = {
    .style.profiles = {
        [TIER_LOW] = {TIER_DEFAULT_SIDE(TIER_LOW), 0.25, DEFAULT_EFFECTS, true},
        [TIER_MEDIUM] = {TIER_DEFAULT_SIDE(TIER_MEDIUM), 0.0667, DEFAULT_EFFECTS, true},
        [TIER_HIGH] = {TIER_DEFAULT_SIDE(TIER_HIGH), 0.0333, DEFAULT_EFFECTS, true},
        [TIER_HERO] = {TIER_DEFAULT_SIDE(TIER_HERO), 0.0167, DEFAULT_EFFECTS, true}}};

#define KEY_CONTROL(index) KEY_NUMBER(portal_style, controls[index], 0, 1)
static const struct key control_rows[] = {
    {"tint_color", KEY_NUMBER(portal_style, tint_color, 0, 1), .initial = {0.6, 0.85, 0.75},
     .doc = "The sRGB colour of `tint`. The default is a greenish glass."},
    {"reflectivity", KEY_CONTROL(CONTROL_REFLECTIVITY), .initial = {1},
     .doc = "The share of the picture, against its own material."},
    {"tint", KEY_CONTROL(CONTROL_TINT), .doc = "How far it takes on `tint_color`."},
    {"blur", KEY_CONTROL(CONTROL_BLUR), .doc = "Blurs it evenly."},
    {"dirt", KEY_CONTROL(CONTROL_DIRT), .doc = "Stains it."},
    {"steam", KEY_CONTROL(CONTROL_STEAM), .doc = "Mists it in patches."},
    {"cracks", KEY_CONTROL(CONTROL_CRACKS), .doc = "Breaks it into shards that are out of true."},
    {"ripple", KEY_CONTROL(CONTROL_RIPPLE), .doc = "Waves it, as the world's time passes."},
    {"darkness", KEY_CONTROL(CONTROL_DARKNESS), .doc = "Dims it to black."},
    {"scan_lines", KEY_CONTROL(CONTROL_SCAN_LINES), .doc = "Adds a screen's lines."},
    {"static", KEY_CONTROL(CONTROL_STATIC),
     .doc = "Adds a screen's snow, which moves with the world's time."},
};
static const struct keys control_keys = {KEYS("controls", portal_style, control_rows),
                                         .flags = KEY_NULL_RESETS};

static bool read_offset(const struct key *key, const cJSON *value, void *whole, struct error *err)
{
    struct portal_spec *portal = whole;
    const struct key vector = {key->name, KEY_VECTOR(portal_spec, offset)};
    portal->has_offset = true;
    return key_number.read(&vector, value, &portal->offset, err);
}

static void write_offset(const struct key *key, const void *whole, const struct key_output *out)
{
    const struct portal_spec *portal = whole;
    if (portal->has_offset) {
        json_put_vector(out->json, key->name, portal->offset);
    } else {
        json_put_null(out->json, key->name);
    }
}

static void finish_offset(void *whole)
{
    ((struct portal_spec *)whole)->has_offset = false;
}

static const struct key_type key_offset = {"list[number, 3]", read_offset, write_offset,
                                           .finish = finish_offset};

static const struct key rows[] = {
    {"mode", KEY_CHOICE(portal_spec, style.mode, PORTAL_MODE_NAMES),
     .doc = "What its front, local +Z, shows."},
    {"tier", KEY_CHOICE(portal_spec, style.tier, TIER_NAMES), .initial = {TIER_NOT_FORCED},
     .doc = "A tier of its own, in place of its score."},
    {"running", KEY_BOOL(portal_spec, style.running), .initial = {true},
     .doc = "False shuts it down."},
    {"active", KEY_BOOL(portal_spec, style.active), .flags = KEY_BY_RULE,
     .doc = "True turns a horror mode on. It saves `show_only`, and adds the stand-in to it if it "
            "is a list. False restores the list exactly."},
    {"clip_plane", KEY_BOOL(portal_spec, style.clip_plane), .initial = {true},
     .doc = "Keeps out what is behind the glass."},
    {"delay_frames", KEY_NUMBER(portal_spec, style.delay_frames, 0, LIMIT_DELAY_FRAMES),
     .doc = "While it is active, it shows the world as it was this many intervals ago."},
    {"view_distance", KEY_NUMBER(portal_spec, style.view_distance, 1e-6, LIMIT_COORDINATE),
     .initial = {50},
     .doc = "The metres beyond the plane, or from a monitor's camera, at which the view ends."},
    {"priority", KEY_NUMBER(portal_spec, style.priority, 0, 1),
     .doc = "It counts towards its score."},
    {"fov_deg", KEY_NUMBER(portal_spec, style.fov_deg, 0.001, 179.999),
     .initial = {DEFAULT_FOV_DEG},
     .doc = "The field of view across a monitor that has no `camera`."},
    {KEY_PART(portal_spec, style, control_keys)},
    {"profiles", KEY_STRUCT(portal_spec, style.profiles, portal_profiles_keys),
     .doc = "[Its picture at each tier](surfaces.md#budget)."},
    {"target", KEY_AT(portal_spec, target, &key_text),
     .doc = "The object out of whose front it looks."},
    {"camera", KEY_AT(portal_spec, camera, &key_text),
     .doc = "The named camera that a monitor shows."},
    {"stand_in", KEY_AT(portal_spec, stand_in, &key_text),
     .doc = "An object that exists only in this surface's view, and only while it is active. It "
            "casts no shadow, must be `visible`, is delayed like the rest, and is an ordinary "
            "object again once no surface names it."},
    {"offset", .type = &key_offset, KEY_COORDINATES,
     .doc = "How far away a `fake_window` would stand instead, in world axes."},
    {"show_only", KEY_AT(portal_spec, show_only, &key_names), .most = LIMIT_SURFACE_NAMES,
     .fallback = "all",
     .doc = "The objects in its view, where a scatter counts as one. An empty list shows all."},
    {"hidden", KEY_AT(portal_spec, hidden, &key_names), .most = LIMIT_SURFACE_NAMES,
     .doc = "Objects that are left out of its view."},
};
const struct keys portal_keys = {KEYS("surface", portal_spec, rows), .defaults = &default_profiles,
                                 .flags = KEY_NULL_RESETS};

static const struct key settings_rows[] = {
    {"enabled", KEY_BOOL(portal_settings, enabled),
     .doc = "False shuts all of them down for as long as it lasts."},
    {"max_bounces", KEY_NUMBER(portal_settings, max_bounces, 0, LIMIT_BOUNCES),
     .doc = "How many surfaces a ray may cross."},
    {"most", KEY_NUMBER(portal_settings, most, 0, LIMIT_SURFACES),
     .doc = "How many surfaces may run. Lowering it stops none."},
};
const struct keys portal_settings_keys = {KEYS("surfaces", portal_settings, settings_rows),
                                          .defaults = &portal_settings_defaults};

static bool check_mode(const struct portal_spec *portal, struct error *err)
{
    static const char *const own_keys[] = {
        [PORTAL_MODE_MIRROR] = "",
        [PORTAL_MODE_PORTAL] = "target",
        [PORTAL_MODE_MONITOR] = "target camera fov_deg",
        [PORTAL_MODE_FAKE_WINDOW] = "target offset",
        [PORTAL_MODE_HORROR_MIRROR] = "stand_in active delay_frames",
        [PORTAL_MODE_HORROR_PORTAL] = "target stand_in active delay_frames",
    };
    const struct portal_style *style = &portal->style;
    struct word mode = words_at(PORTAL_MODE_NAMES, style->mode);
    bool aimed = style->fov_deg != DEFAULT_FOV_DEG;
    const bool given[] = {portal->target[0],      portal->camera[0],   aimed,
                          portal->has_offset,     portal->stand_in[0], style->active,
                          style->delay_frames > 0};
    for (int i = 0; i < (int)COUNT_OF(given); i++) {
        if (given[i] && words_find(own_keys[style->mode], words_at(LINK_KEYS, i).text) < 0) {
            return json_invalid(err, "a %s takes no '%s'", mode.text, words_at(LINK_KEYS, i).text);
        }
    }
    if (portal->camera[0] && (portal->target[0] || aimed)) {
        return json_invalid(err, "a monitor with a 'camera' takes no 'target' or 'fov_deg'");
    }
    if (style->mode == PORTAL_MODE_FAKE_WINDOW && portal->has_offset == !!portal->target[0]) {
        return json_invalid(err, "a fake_window needs one of 'target' and 'offset'");
    }
    return (style->mode != PORTAL_MODE_PORTAL && style->mode != PORTAL_MODE_HORROR_PORTAL) ||
           portal->target[0] || json_invalid(err, "a %s needs a 'target'", mode.text);
}

static bool read_portal(const cJSON *json, struct portal_spec *portal, struct error *err)
{
    bool active = portal->style.active && !json_member(json, "active");
    if (!keys_check(&portal_keys, "", json, err) || !json_bool(json, "active", &active, err)) {
        return false;
    }
    if (!active) { // First, so that a list that comes with it stays.
        portal_set_active(portal, false);
    }
    if (!keys_read(&portal_keys, json, portal, err)) {
        return false;
    }
    portal_set_active(portal, active);
    return check_mode(portal, err);
}

bool read_portal_over(const struct portal_spec *base, struct object_spec *spec, struct error *err)
{
    if (!spec->portal_keys) {
        return true;
    }
    spec->portal = portal_copy(base ? base : &(struct portal_spec){0});
    if (!base) {
        keys_default(&portal_keys, spec->portal);
    }
    bool ok = read_portal(spec->portal_keys, spec->portal, err);
    return ok || error_fail_in(err, "surface");
}
