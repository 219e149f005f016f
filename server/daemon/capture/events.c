#include "daemon/capture/events.h"

#include <utlist.h>

#include "core/base/words.h"
#include "daemon/session/message.h"

enum { MOST_UNSENT = 4096 };

static struct message *describe_notice(const struct tier_notice *notice, uint64_t stream,
                                       const char *portal)
{
    struct message *message = message_create();
    struct json_writer *json = &message->json;
    json_put_text(json, "event", words_at(TIER_EVENT_NAMES, notice->event).text);
    if (notice->view) {
        json_put_number(json, "stream", (double)stream);
    }
    if (portal) {
        json_put_text(json, "surface", portal);
    }
    switch (notice->event) {
    case TIER_REGISTERED:
    case TIER_UNREGISTERED:
        json_put_number(json, "total", (double)notice->total);
        break;
    case TIER_INITIALISED:
        json_put_bool(json, "ok", notice->view && !notice->view->starved);
        break;
    case TIER_CHANGED:
    case TIER_CAP_CHANGED:
        json_put_text(json, "old", words_at(TIER_NAMES, notice->old).text);
        json_put_text(json, "new", words_at(TIER_NAMES, notice->new).text);
        break;
    case TIER_RENDERED:
        json_put_text(json, "tier", words_at(TIER_NAMES, notice->new).text);
        json_put_number(json, "render_ms", notice->seconds * 1000);
        break;
    }
    return message;
}

void events_publish(struct service *service, const struct tier_notice *notice,
                    const struct session *owner, uint64_t stream, const char *portal)
{
    struct session *session;
    DL_FOREACH (service->sessions, session) {
        bool entitled = session->is_operator || !owner || owner == session;
        if ((session->events >> notice->event & 1) && entitled && session->unsent < MOST_UNSENT) {
            message_send(session, describe_notice(notice, stream, portal));
        }
    }
}
