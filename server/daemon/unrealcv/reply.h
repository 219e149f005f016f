// The answer to one command, and the work that it waits for. Work overlaps, but replies leave in
// the order of their commands.
#pragma once
#include "daemon/capture/capture.h"
#include "daemon/unrealcv/wire.h"

struct ucv_reply;

// On failure it sets reply->error.
typedef void ucv_step(struct ucv_reply *reply);

struct ucv_reply {
    struct session *session;
    uint8_t head[UCV_HEADER_BYTES + UCV_ID_BYTES];
    size_t head_size;
    ARRAY(char) body;
    bool may_be_empty;  // Otherwise saying nothing says "ok".
    struct error error; // If it is set, it replaces the body.
    size_t charge;      // On the session's replies.

    enum { UCV_READY, UCV_RENDERING, UCV_WORKING } stage;
    bool holds_back; // Later commands depend on its outcome.
    struct capture *capture;
    struct asset *asset; // Held for its work.
    void *state;         // Freed with it.
    ucv_step *step;
    ucv_step *in_turn; // Work that waits for all earlier replies.
    uv_work_t pool_entry;
    struct ucv_reply *prev, *next;
};

// Joins the end of `queue`. The id is empty for a greeting.
struct ucv_reply *ucv_reply_create(struct session *session, struct ucv_reply **queue,
                                   struct bytes id);

// These add to the body. Numbers have `decimals` decimals, and `gap` between them.
void ucv_say(struct ucv_reply *reply, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void ucv_say_vector(struct ucv_reply *reply, struct vec3 vector, int decimals, const char *gap);
void ucv_say_name(struct ucv_reply *reply, const char *name);

// Counts a body that is still to be made, in place of what the reply counted so far.
void ucv_reply_reserve(struct ucv_reply *reply, size_t bytes);

// Takes a picture of one pass, and unless that fails goes on with `then` on this thread.
bool ucv_reply_capture(struct ucv_reply *reply, uint64_t world_number,
                       const struct placed_camera *camera, enum pass pass, ucv_step *then);
const void *ucv_reply_pixels(const struct ucv_reply *reply, enum pass pass);

// Runs `work` on another thread.
void ucv_reply_defer(struct ucv_reply *reply, ucv_step *work);

// Gives the reply its final text. It does nothing while a thread has the reply, and gives up a
// capture that is still rendering.
void ucv_reply_settle(struct ucv_reply *reply);

// Sends those at the front that are ready.
void ucv_replies_flush(struct ucv_reply **queue);

// For a session that has closed.
void ucv_replies_drop(struct ucv_reply **queue);
