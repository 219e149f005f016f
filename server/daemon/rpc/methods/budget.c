// Requests about the tiers' settings and events.
#include "core/base/clock.h"
#include "core/base/log.h"
#include "daemon/capture/stream.h"
#include "daemon/rpc/methods.h"
#include "daemon/schema/read.h"

bool handle_budget_settings(struct request *request)
{
    keys_write(&budget_keys, &request->session->service->tiers.settings,
               &(struct key_output){.json = request->result});
    return true;
}

bool handle_budget_configure(struct request *request)
{
    struct service *service = request->session->service;
    struct tier_settings settings = service->tiers.settings;
    if (!read_budget(request->params, service->pool_ceiling, &settings, &request->error)) {
        return false;
    }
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
