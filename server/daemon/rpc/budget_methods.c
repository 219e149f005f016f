// Requests about the tiers' settings and events.
#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/words.h"
#include "daemon/capture/stream.h"
#include "daemon/rpc/methods.h"
#include "daemon/schema/describe.h"
#include "daemon/schema/read_portal.h"

enum { MOST_VIEWS = 1 << 20 };

bool handle_budget_settings(struct request *request)
{
    const struct tier_settings *settings = &request->session->service->tiers.settings;
    struct json_writer *json = request->result;
    json_put_text(json, "cap", words_at(TIER_NAMES, settings->cap).text);
    json_put_text(json, "force",
                  settings->force == TIER_NOT_FORCED ? NULL
                                                     : words_at(TIER_NAMES, settings->force).text);
    json_open_object(json, "counts");
    for (int tier = TIER_HERO; tier >= TIER_MEDIUM; tier--) {
        json_put_number(json, words_at(TIER_NAMES, tier).text, settings->most[tier]);
    }
    json_close_object(json);
    json_put_megabytes(json, "pool_mb", settings->pool_bytes);
    json_put_number(json, "cutoff_m", settings->cutoff);
    json_put_number(json, "interval_s", settings->interval);
    json_open_object(json, "profiles");
    for (int tier = TIER_LOW; tier < TIER_COUNT; tier++) {
        json_open_object(json, words_at(TIER_NAMES, tier).text);
        describe_profile(json, &settings->profiles[tier]);
        json_close_object(json);
    }
    json_close_object(json);
    return true;
}

static bool read_tiers(const cJSON *params, struct tier_settings *settings, struct error *err)
{
    const cJSON *counts = json_get(params, "counts"), *profiles = json_get(params, "profiles");
    if ((counts && !json_keys(counts, "medium high hero", err)) ||
        (profiles && !json_keys(profiles, "low medium high hero", err))) {
        return false;
    }
    for (int tier = TIER_LOW; tier < TIER_COUNT; tier++) {
        struct word name = words_at(TIER_NAMES, tier);
        if (!json_int(counts, name.text, 0, MOST_VIEWS, &settings->most[tier], err) ||
            !read_profile(json_get(profiles, name.text), &settings->profiles[tier], NULL, err)) {
            return false;
        }
    }
    return true;
}

bool handle_budget_configure(struct request *request)
{
    struct service *service = request->session->service;
    const cJSON *params = request->params;
    struct error *err = &request->error;
    struct tier_settings settings = service->tiers.settings;
    int preset = -1;
    if (!json_choice(params, "preset", TIER_PRESET_NAMES, &preset, err)) {
        return false;
    }
    if (preset >= 0) {
        tier_apply_preset(&settings, preset);
    }
    if (json_mentions(params, "force")) {
        settings.force = TIER_NOT_FORCED;
    }
    double pool_mb = (double)settings.pool_bytes / (1 << 20);
    if (!json_choice(params, "cap", TIER_NAMES, &settings.cap, err) ||
        !json_choice(params, "force", TIER_NAMES, &settings.force, err) ||
        !json_number(params, "pool_mb", 0, (double)service->pool_ceiling / (1 << 20), &pool_mb,
                     err) ||
        !json_number(params, "cutoff_m", 1e-3, LIMIT_COORDINATE, &settings.cutoff, err) ||
        !json_number(params, "interval_s", 0.01, 3600, &settings.interval, err) ||
        !read_tiers(params, &settings, err)) {
        return false;
    }
    settings.pool_bytes = (size_t)(pool_mb * (1 << 20));
    log_line(LOG_INFO, "session %s changed the budget", request->session->label);
    tiers_configure(&service->tiers, &settings, clock_now());
    streams_rebalance(service);
    return handle_budget_settings(request);
}

bool handle_subscribe(struct request *request)
{
    unsigned events = ~0u;
    if (!json_choice_set(request->params, "events", TIER_EVENT_NAMES, &events, &request->error)) {
        return false;
    }
    request->session->events = events;
    return true;
}
