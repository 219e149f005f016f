// The JSON forms of portals.
#include "daemon/schema/describe.h"

#include "core/base/words.h"

void describe_profile(struct json_writer *json, const struct tier_profile *profile)
{
    json_put_number(json, "longest_side", profile->longest_side);
    json_put_number(json, "least_interval_s", profile->least_interval);
    json_open_list(json, "effects");
    for (int effect = 0; effect < EFFECT_COUNT; effect++) {
        if (profile->effects >> effect & 1) {
            json_put_text(json, NULL, words_at(EFFECT_NAMES, effect).text);
        }
    }
    json_close_list(json);
}

void describe_tier_choice(struct json_writer *json, const struct portal_row *row,
                          const struct tier_choice *tier_choice)
{
    json_put_text(json, "name", row->name);
    json_put_number(json, "id", row->id);
    json_put_text(json, "tier", words_at(TIER_NAMES, tier_choice->tier).text);
    json_put_number(json, "score", tier_choice->score);
    json_put_number(json, "coverage", tier_choice->inputs.coverage);
    json_put_number(json, "facing", tier_choice->inputs.facing);
    json_put_number(json, "nearness", tier_choice->nearness);
    json_put_number(json, "priority", tier_choice->inputs.priority);
    json_put_bool(json, "captured", tier_choice->captured);
}

void describe_names(struct json_writer *json, const char *key, const struct name_list *names)
{
    json_open_list(json, key);
    NAME_LIST_EACH (*names, name) {
        json_put_text(json, NULL, name);
    }
    json_close_list(json);
}

static void describe_style(struct json_writer *json, const struct portal_style *style)
{
    json_put_text(json, "mode", words_at(PORTAL_MODE_NAMES, style->mode).text);
    json_put_text(json, "tier",
                  style->tier == TIER_NOT_FORCED ? NULL : words_at(TIER_NAMES, style->tier).text);
    json_put_bool(json, "running", style->running);
    json_put_bool(json, "active", style->active);
    json_put_bool(json, "clip_plane", style->clip_plane);
    json_put_number(json, "delay_frames", style->delay_frames);
    json_put_number(json, "view_distance", style->view_distance);
    json_put_number(json, "priority", style->priority);
    json_put_number(json, "fov_deg", style->fov_deg);
    describe_floats(json, "tint_color", style->tint_color, 3);
    for (int i = 0; i < PORTAL_CONTROLS; i++) {
        describe_floats(json, words_at(PORTAL_CONTROL_NAMES, i).text, &style->controls[i], 1);
    }
    json_open_object(json, "profiles");
    for (int tier = TIER_LOW; tier < TIER_COUNT; tier++) {
        json_open_object(json, words_at(TIER_NAMES, tier).text);
        describe_profile(json, &style->profiles[tier]);
        json_put_bool(json, "clip_plane", style->clips[tier]);
        json_close_object(json);
    }
    json_close_object(json);
}

void describe_portal(struct json_writer *json, const char *key, const struct portal_spec *portal)
{
    json_open_object(json, key);
    describe_style(json, &portal->style);
    json_put_text(json, "target", portal->target[0] ? portal->target : NULL);
    json_put_text(json, "camera", portal->camera[0] ? portal->camera : NULL);
    json_put_text(json, "stand_in", portal->stand_in[0] ? portal->stand_in : NULL);
    if (portal->has_offset) {
        json_put_vector(json, "offset", portal->offset);
    } else {
        json_put_null(json, "offset");
    }
    describe_names(json, "show_only", &portal->show_only);
    describe_names(json, "hidden", &portal->hidden);
    json_close_object(json);
}
