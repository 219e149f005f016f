#include "daemon/schema/read_portal.h"

#include <stdio.h>

#include "core/base/words.h"
#include "daemon/schema/read_look.h"
#include "daemon/schema/read_pose.h"

#define LINK_KEYS "target camera fov_deg offset stand_in active delay_frames"
#define PORTAL_KEYS                                                                  \
    "mode show_only hidden view_distance clip_plane priority tier profiles running " \
    "tint_color " LINK_KEYS " " PORTAL_CONTROL_NAMES

#define MEMBER(name) offsetof(struct portal_spec, name), sizeof portal_defaults.name

static void restore_defaults(const cJSON *json, struct portal_spec *portal)
{
    static const struct {
        const char *key;
        size_t offset, size;
    } members[] = {
        {"mode", MEMBER(style.mode)},
        {"tier", MEMBER(style.tier)},
        {"delay_frames", MEMBER(style.delay_frames)},
        {"running", MEMBER(style.running)},
        {"clip_plane", MEMBER(style.clip_plane)},
        {"view_distance", MEMBER(style.view_distance)},
        {"priority", MEMBER(style.priority)},
        {"fov_deg", MEMBER(style.fov_deg)},
        {"profiles", MEMBER(style.profiles)},
        {"profiles", MEMBER(style.clips)},
        {"tint_color", MEMBER(style.tint_color)},
    };
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        if (json_mentions(json, members[i].key) && !json_get(json, members[i].key)) {
            memcpy((char *)portal + members[i].offset,
                   (const char *)&portal_defaults + members[i].offset, members[i].size);
        }
    }
}

static bool read_link(const cJSON *json, const char *key, char name[LIMIT_NAME_BYTES + 1],
                      struct error *err)
{
    const char *given = "";
    bool ok = json_name(json, key, &given, err);
    if (json_mentions(json, key)) {
        snprintf(name, LIMIT_NAME_BYTES + 1, "%s", given);
    }
    return ok;
}

bool read_profile(const cJSON *json, struct tier_profile *profile, bool *clips, struct error *err)
{
    return !json ||
           (json_keys(json,
                      clips ? "longest_side least_interval_s effects clip_plane"
                            : "longest_side least_interval_s effects",
                      err) &&
            json_choice_set(json, "effects", EFFECT_NAMES, &profile->effects, err) &&
            json_int(json, "longest_side", 1, clips ? LIMIT_SURFACE_SIDE : LIMIT_IMAGE_SIDE,
                     &profile->longest_side, err) &&
            json_number(json, "least_interval_s", 0, 100, &profile->least_interval, err) &&
            (!clips || json_bool(json, "clip_plane", clips, err)));
}

static bool read_style(const cJSON *json, struct portal_style *style, struct error *err)
{
    const cJSON *profiles = json_get(json, "profiles");
    bool ok =
        json_choice(json, "mode", PORTAL_MODE_NAMES, &style->mode, err) &&
        json_choice(json, "tier", TIER_NAMES, &style->tier, err) &&
        json_int(json, "delay_frames", 0, LIMIT_DELAY_FRAMES, &style->delay_frames, err) &&
        json_bool(json, "running", &style->running, err) &&
        json_bool(json, "clip_plane", &style->clip_plane, err) &&
        json_number(json, "view_distance", 1e-6, LIMIT_COORDINATE, &style->view_distance, err) &&
        json_number(json, "priority", 0, 1, &style->priority, err) &&
        json_number(json, "fov_deg", 0.001, 179.999, &style->fov_deg, err) &&
        read_floats(json, "tint_color", 3, 0, 1, style->tint_color, err) &&
        (!profiles || json_keys(profiles, "low medium high hero", err));
    for (int tier = TIER_LOW; ok && tier < TIER_COUNT; tier++) {
        ok = read_profile(json_get(profiles, words_at(TIER_NAMES, tier).text),
                          &style->profiles[tier], &style->clips[tier], err);
    }
    for (int i = 0; ok && i < PORTAL_CONTROLS; i++) {
        struct word key = words_at(PORTAL_CONTROL_NAMES, i);
        style->controls[i] =
            json_mentions(json, key.text) ? portal_defaults.style.controls[i] : style->controls[i];
        ok = read_floats(json, key.text, 1, 0, 1, &style->controls[i], err);
    }
    return ok;
}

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
    bool aimed = style->fov_deg != portal_defaults.style.fov_deg;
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
    bool active = portal->style.active && !json_mentions(json, "active");
    if (!json_keys(json, PORTAL_KEYS, err) || !json_bool(json, "active", &active, err)) {
        return false;
    }
    restore_defaults(json, portal);
    portal->has_offset =
        json_mentions(json, "offset") ? json_get(json, "offset") != NULL : portal->has_offset;
    if (!active) { // First, so that a list that comes with it stays.
        portal_set_active(portal, false);
    }
    if (!read_style(json, &portal->style, err) || !read_link(json, "target", portal->target, err) ||
        !read_link(json, "camera", portal->camera, err) ||
        !read_link(json, "stand_in", portal->stand_in, err) ||
        !read_vector(json, "offset", &portal->offset, err) ||
        !read_names(json, "show_only", &portal->show_only, err) ||
        !read_names(json, "hidden", &portal->hidden, err)) {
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
    spec->portal = portal_copy(base ? base : &portal_defaults);
    bool ok = read_portal(spec->portal_keys, spec->portal, err);
    if (!ok) {
        error_prefix(err, "surface");
    }
    return ok;
}

static bool read_polygon(const cJSON *json, struct reflector *reflector, struct error *err)
{
    const cJSON *list = NULL, *item;
    bool smooth = false;
    if (!json_list(json, "polygon", LIMIT_REFLECTOR_POINTS, &list, err) ||
        !json_bool(json, "smooth", &smooth, err)) {
        return false;
    }
    reflector->count = list ? 0 : reflector->count;
    cJSON_ArrayForEach (item, list) {
        if (!json_numbers_value(item, "polygon", 2, -LIMIT_COORDINATE, LIMIT_COORDINATE,
                                reflector->polygon[reflector->count++], err)) {
            return false;
        }
    }
    if (reflector->count < 3) {
        return json_invalid(err, "'polygon' must have at least 3 points");
    }
    if (smooth) {
        reflector_smooth(reflector);
    }
    return true;
}

static bool read_reflector(const cJSON *json, struct reflector *reflector, struct error *err)
{
    *reflector = (struct reflector){
        .active = true, .count = 4, .polygon = {{-2, -2}, {2, -2}, {2, 2}, {-2, 2}}};
    unsigned given = 0;
    bool ok =
        json_keys(json, "polygon smooth active force_on " REFLECTOR_OPTION_NAMES " " POSE_KEYS,
                  err) &&
        read_pose(json, &reflector->pose, &given, err) && read_polygon(json, reflector, err) &&
        json_bool(json, "active", &reflector->active, err) &&
        json_bool(json, "force_on", &reflector->force_on, err);
    for (int i = 0; ok && 1 << i <= REFLECT_DYNAMIC_LIGHTING; i++) {
        bool on = 1 << i != REFLECT_DYNAMIC_LIGHTING;
        ok = json_bool(json, words_at(REFLECTOR_OPTION_NAMES, i).text, &on, err);
        reflector->options |= (unsigned)on << i;
    }
    return ok;
}

static bool read_reflectors(const cJSON *json, int which, struct scene *scene, struct error *err)
{
    struct word key = words_at(REFLECTOR_LIST_NAMES, which);
    const cJSON *given = NULL, *item;
    if (!json_list(json, key.text, LIMIT_REFLECTORS, &given, err)) {
        return false;
    }
    scene->has_reflectors[which] = json_mentions(json, key.text);
    if (!given) {
        return true;
    }
    struct reflector_list *list =
        memory_zeroed(1, sizeof *list + (size_t)cJSON_GetArraySize(given) * sizeof *list->items);
    scene->reflectors[which] = reflectors_hold(list);
    cJSON_ArrayForEach (item, given) {
        if (!read_reflector(item, &list->items[list->count++], err)) {
            error_prefix(err, "%s[%d]", key.text, list->count - 1);
            return false;
        }
    }
    return true;
}

bool read_portal_settings(const cJSON *json, struct scene *scene, struct error *err)
{
    const cJSON *given = json_get(json, "surfaces");
    struct portal_settings *settings = &scene->portals;
    scene->has_portals = json_mentions(json, "surfaces");
    *settings = portal_settings_defaults;
    if (given && !(json_keys(given, "enabled max_bounces most", err) &&
                   json_bool(given, "enabled", &settings->enabled, err) &&
                   json_int(given, "max_bounces", 0, LIMIT_BOUNCES, &settings->max_bounces, err) &&
                   json_int(given, "most", 0, LIMIT_SURFACES, &settings->most, err))) {
        error_prefix(err, "surfaces");
        return false;
    }
    return read_reflectors(json, 0, scene, err) && read_reflectors(json, 1, scene, err);
}
