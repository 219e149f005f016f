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
     .doc = "The sRGB colour that `tint` applies. The default resembles greenish glass."},
    {"reflectivity", KEY_CONTROL(CONTROL_REFLECTIVITY), .initial = {1},
     .doc = "The mix between the object's own material (0) and the view (1)."},
    {"tint", KEY_CONTROL(CONTROL_TINT),
     .doc = "How strongly the view is multiplied by `tint_color`."},
    {"blur", KEY_CONTROL(CONTROL_BLUR), .doc = "Blurs the view uniformly."},
    {"dirt", KEY_CONTROL(CONTROL_DIRT), .doc = "Adds stains."},
    {"steam", KEY_CONTROL(CONTROL_STEAM), .doc = "Adds patches of condensation."},
    {"cracks", KEY_CONTROL(CONTROL_CRACKS), .doc = "Breaks the view into misaligned shards."},
    {"ripple", KEY_CONTROL(CONTROL_RIPPLE),
     .doc = "Distorts the view with ripples, which move with the world's time."},
    {"darkness", KEY_CONTROL(CONTROL_DARKNESS), .doc = "Fades the surface towards black."},
    {"scan_lines", KEY_CONTROL(CONTROL_SCAN_LINES), .doc = "Adds the scan lines of a screen."},
    {"static", KEY_CONTROL(CONTROL_STATIC),
     .doc = "Adds television static, which changes with the world's time."},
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
     .doc = "What the surface shows on its front, which faces local +Z."},
    {"tier", KEY_CHOICE(portal_spec, style.tier, TIER_NAMES), .initial = {TIER_NOT_FORCED},
     .doc =
         "Fixes the surface's [tier](surfaces.md#budget), which otherwise follows from its score."},
    {"running", KEY_BOOL(portal_spec, style.running), .initial = {true},
     .doc = "False shuts the surface down, so that it shows the object's own material."},
    {"active", KEY_BOOL(portal_spec, style.active), .flags = KEY_BY_RULE,
     .doc = "True turns on the stand-in and the delay. The stand-in is also added to `show_only`, "
            "unless that list is empty. False restores the previous list."},
    {"clip_plane", KEY_BOOL(portal_spec, style.clip_plane), .initial = {true},
     .doc = "Whether objects on the wrong side of the surface's plane, such as those behind a "
            "mirror, are clipped from its view."},
    {"delay_frames", KEY_NUMBER(portal_spec, style.delay_frames, 0, LIMIT_DELAY_FRAMES),
     .doc = "While the surface is active, it shows the world as it was this many frame intervals "
            "ago."},
    {"view_distance", KEY_NUMBER(portal_spec, style.view_distance, 1e-6, LIMIT_COORDINATE),
     .initial = {50},
     .doc = "The far limit of the view, in metres beyond the surface's plane or from a monitor's "
            "camera."},
    {"priority", KEY_NUMBER(portal_spec, style.priority, 0, 1),
     .doc =
         "The surface's importance. It is an input to the surface's [score](surfaces.md#budget)."},
    {"fov_deg", KEY_NUMBER(portal_spec, style.fov_deg, 0.001, 179.999),
     .initial = {DEFAULT_FOV_DEG},
     .doc = "The horizontal field of view of a monitor that has no `camera`."},
    {KEY_PART(portal_spec, style, control_keys)},
    {"profiles", KEY_STRUCT(portal_spec, style.profiles, portal_profiles_keys),
     .doc = "The view's [resolution, update interval and effects](surfaces.md#profiles) at each "
            "tier."},
    {"target", KEY_AT(portal_spec, target, &key_text),
     .doc = "The name of the object from which a portal, fake window or monitor looks out."},
    {"camera", KEY_AT(portal_spec, camera, &key_text),
     .doc = "The name of the camera that a monitor shows."},
    {"stand_in", KEY_AT(portal_spec, stand_in, &key_text),
     .doc = "The name of an object that appears only in this surface's view, and only while the "
            "surface is active."},
    {"offset", .type = &key_offset, KEY_COORDINATES,
     .doc =
         "The translation, in world axes, from a `fake_window` to the place whose view it shows."},
    {"show_only", KEY_AT(portal_spec, show_only, &key_names), .most = LIMIT_SURFACE_NAMES,
     .fallback = "all",
     .doc = "The names of the only objects that appear in the view. A scatter's name covers all "
            "its instances. An empty list shows everything."},
    {"hidden", KEY_AT(portal_spec, hidden, &key_names), .most = LIMIT_SURFACE_NAMES,
     .doc = "The names of objects that are left out of the view."},
};
const struct keys portal_keys = {KEYS("surface", portal_spec, rows), .defaults = &default_profiles,
                                 .flags = KEY_NULL_RESETS};

static const struct key settings_rows[] = {
    {"enabled", KEY_BOOL(portal_settings, enabled),
     .doc = "False shuts down all of the world's surfaces until it is set to true again."},
    {"max_bounces", KEY_NUMBER(portal_settings, max_bounces, 0, LIMIT_BOUNCES),
     .doc = "The maximum number of mirrors and portals that one ray passes through."},
    {"most", KEY_NUMBER(portal_settings, most, 0, LIMIT_SURFACES),
     .doc = "The maximum number of running surfaces. Lowering it does not stop those that are "
            "already running."},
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
