#include "daemon/schema/read_quality.h"

#include "core/base/words.h"
#include "daemon/schedule/tiers.h"
#include "daemon/schema/read_look.h"

#define FURTHEST LIMIT_COORDINATE

// An effect is true, false, or an object with `keys`, which turns it on. `options` may be NULL.
static bool read_switch(const cJSON *json, const char *key, const char *keys, bool *on,
                        const cJSON **options, struct error *err)
{
    const cJSON *value = json_get(json, key);
    *options = cJSON_IsObject(value) ? value : NULL;
    if (value && !*options && !cJSON_IsBool(value)) {
        return json_expected(value, key, "true, false or an object of settings", err);
    }
    *on = value ? !cJSON_IsFalse(value) : *on;
    if (*options && !json_keys(value, keys, err)) {
        error_prefix(err, "%s", key);
        return false;
    }
    return true;
}

static bool read_fog(const cJSON *json, struct fog *fog, struct error *err)
{
    return read_switch(json, "fog", "density height falloff color", &fog->on, &json, err) &&
           json_number(json, "density", 0, 1e6, &fog->density, err) &&
           json_number(json, "height", -FURTHEST, FURTHEST, &fog->height, err) &&
           json_number(json, "falloff", 0, 1e6, &fog->falloff, err) &&
           read_color(json, "color", fog->color, err);
}

static bool read_bloom(const cJSON *json, struct bloom *bloom, struct error *err)
{
    return read_switch(json, "bloom", "strength threshold", &bloom->on, &json, err) &&
           json_number(json, "strength", 0, 100, &bloom->strength, err) &&
           json_number(json, "threshold", 0, 1e4, &bloom->threshold, err);
}

static bool read_nearby(const cJSON *json, const char *key, struct nearby_light *nearby,
                        struct error *err)
{
    return read_switch(json, key, "radius strength", &nearby->on, &json, err) &&
           json_number(json, "radius", 1e-6, 1e6, &nearby->radius, err) &&
           json_number(json, "strength", 0, 100, &nearby->strength, err);
}

static bool read_blur(const cJSON *json, struct motion_blur *blur, struct error *err)
{
    bool ok =
        read_switch(json, "motion_blur",
                    "shutter_s samples camera_velocity camera_angular_velocity_deg", &blur->on,
                    &json, err) &&
        json_number(json, "shutter_s", 0, 3600, &blur->shutter, err) &&
        json_int(json, "samples", 2, 64, &blur->samples, err) &&
        json_numbers(json, "camera_velocity", 3, -FURTHEST, FURTHEST, blur->velocity, err) &&
        json_numbers(json, "camera_angular_velocity_deg", 3, -FURTHEST, FURTHEST, blur->spin, err);
    for (int i = 0; i < 3; i++) {
        blur->spin[i] *= M_PI / 180;
    }
    return ok;
}

static bool read_effects(const cJSON *json, struct quality_change *change, struct error *err)
{
    struct quality *quality = &change->values;
    bool shadows = quality->shadows == SHADOWS_UNLESS_REFUSED;
    bool ok = json_bool(json, "shadows", &shadows, err) &&
              json_int(json, "shadow_size", 128, 4096, &quality->shadow_size, err) &&
              json_bool(json, "dynamic_lights", &quality->dynamic_lights, err) &&
              json_choice(json, "antialias", "none fxaa msaa", &quality->antialias, err) &&
              json_choice(json, "tone_mapping", "none neutral reinhard aces",
                          &quality->tone_mapping, err) &&
              json_number(json, "exposure", -20, 20, &quality->exposure, err) &&
              read_fog(json, &quality->fog, err) && read_bloom(json, &quality->bloom, err) &&
              read_nearby(json, "ambient_occlusion", &quality->occlusion, err) &&
              read_nearby(json, "indirect_light", &quality->indirect, err) &&
              read_blur(json, &quality->blur, err) &&
              json_int(json, "reflections", 0, INT32_MAX, &quality->reflections, err) &&
              json_number(json, "reflection_percent", 1, 100, &quality->reflection_percent, err) &&
              json_choice(json, "surface_tier", TIER_NAMES, &quality->portal_tier, err);
    quality->shadows = shadows ? SHADOWS_UNLESS_REFUSED : SHADOWS_IF_ASKED;
    for (int key = 0; key < QUALITY_KEY_COUNT; key++) {
        change->given |= json_get(json, words_at(QUALITY_KEYS, key).text) ? 1u << key : 0;
    }
    return ok;
}

bool read_quality(const cJSON *json, struct quality_change *change, struct error *err)
{
    *change = (struct quality_change){.values = quality_plain};
    const cJSON *given = json_get(json, "quality");
    bool detailed = cJSON_IsObject(given);
    int preset = -1;
    if (!json_choice(detailed ? given : json, detailed ? "preset" : "quality", QUALITY_PRESET_NAMES,
                     &preset, err)) {
        return false;
    }
    if (preset >= 0) {
        *change = quality_preset(preset);
    }
    if (detailed &&
        !(json_keys(given, "preset " QUALITY_KEYS, err) && read_effects(given, change, err))) {
        error_prefix(err, "quality");
        return false;
    }
    return true;
}
