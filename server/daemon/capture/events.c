// Passes on what the tier manager does, to the streams and to subscribers.
#include "daemon/capture/stream.h"

#include <utlist.h>

#include "core/base/words.h"
#include "daemon/session/message.h"

enum { MOST_UNSENT = 4096 };

static struct message *describe_notice(const struct tier_notice *notice,
                                       const struct stream *stream,
                                       const struct stream_portal *portal)
{
    struct message *message = message_create();
    struct json_writer *json = &message->json;
    json_put_text(json, "event", words_at(TIER_EVENT_NAMES, notice->event).text);
    if (stream) {
        json_put_number(json, "stream", (double)stream->number);
    }
    if (portal) {
        json_put_text(json, "surface", portal->name);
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

static void on_tier_changed(struct stream *stream, enum tier old)
{
    if (stream->view.tier == TIER_OFF) {
        capture_abandon(stream->frame); // Its target goes back to the pool.
        stream->frame = NULL;
        stream->detector = (struct change_detector){0};
    } else if (old == TIER_OFF) {
        stream_start(stream);
    }
}

void streams_notice(void *service, const struct tier_notice *notice)
{
    char *view = (char *)notice->view;
    struct stream_portal *portal = NULL;
    struct stream *stream = NULL;
    if (view && notice->view->profiles) {
        portal = (void *)(view - offsetof(struct stream_portal, view));
        stream = portal->stream;
    } else if (view) {
        stream = (void *)(view - offsetof(struct stream, view));
    }
    if (notice->event == TIER_CHANGED && portal) {
        stream_portal_drop_target(portal);
    } else if (notice->event == TIER_CHANGED && stream) {
        on_tier_changed(stream, notice->old);
    }
    struct session *session;
    DL_FOREACH (((struct service *)service)->sessions, session) {
        bool entitled = session->is_operator || !stream || stream->session == session;
        if ((session->events >> notice->event & 1) && entitled && session->unsent < MOST_UNSENT) {
            message_send(session, describe_notice(notice, stream, portal));
        }
    }
}
