// Tells subscribers what the tier manager does.
#pragma once
#include "daemon/session/session.h"

// `owner` is the session of the stream that the notice is about, or NULL if it is about none.
// `portal` is NULL unless it is about one that the stream sees.
void events_publish(struct service *service, const struct tier_notice *notice,
                    const struct session *owner, uint64_t stream, const char *portal);
