// One request, from its frame to its reply.
#pragma once
#include <stdatomic.h>

#include "core/json/keys.h"
#include "daemon/rpc/client.h"
#include "daemon/session/message.h"

struct object;
struct request;
struct world;

// Larger headers are parsed, and freed, off the loop thread.
enum { REQUEST_INLINE_BYTES = 32 << 10 };

// Returns false after setting request->error.
typedef bool request_fn(struct request *request);

enum method_flag {
    METHOD_WORLD = 1 << 0,     // Takes `world`, and finds it.
    METHOD_EDITS = 1 << 1,     // The result gets the world's revision.
    METHOD_OVERTAKES = 1 << 2, // Does not wait for earlier requests.
    METHOD_OPERATOR = 1 << 3,
    METHOD_CAPTURE = 1 << 4, // Counts against the queue's length.
    METHOD_CLAIMS = 1 << 5,  // Ends the hold on the session's uploads.
};

struct method {
    const char *name;
    const char *keys; // NULL if the handler checks them.
    const char *required;
    unsigned flags; // enum method_flag.
    request_fn *handle;
    // Reads the parameters into request->state. It may run on any thread, and before earlier
    // requests, so it touches nothing but the request.
    request_fn *prepare;
    const struct keys *table; // More keys, or NULL.
};

struct request {
    struct session *session;
    struct client *client;
    struct wire_frame frame;
    cJSON *root;
    size_t weight; // Of a large header, once parsed and prepared.
    bool charged;  // To the session, from its arrival until its turn.
    const cJSON *params;
    const struct method *method;
    uint64_t id;
    bool has_id, wants_silence;
    double arrived;

    struct world *world;
    uint64_t world_number, stream_number;
    void *state;                                   // Freed with the request.
    void (*finish_state)(struct request *request); // Called first, on the loop thread.

    struct error error;
    struct message *reply;
    struct json_writer *result; // In `reply`.
    bool answered_elsewhere;
    bool claims; // As if its method had METHOD_CLAIMS.

    bool busy;
    bool late; // It arrived after the server had begun to stop.
    atomic_bool abandoned;
    request_fn *work, *then;
    void (*after_work)(struct request *request); // On the loop thread, whatever the outcome.
    uv_work_t pool_entry;
    struct waiter waiter;
    struct request *prev, *next, *next_import;
};

// Takes the frame, and its charge on the session's memory. A large request starts out busy.
struct request *request_read(struct client *client, struct wire_frame frame);

static inline bool request_failed(const struct request *request)
{
    return request->error.code != ERROR_NONE;
}

bool request_is_capture(const struct request *request);

// When a capture that is still waiting must fail; otherwise infinity.
double request_deadline(const struct request *request);

bool request_overtakes(const struct request *request);

// These two end the request. One that is busy can only be abandoned.
void request_answer(struct request *request);
void request_abandon(struct request *request);

// Finds its world and calls its handler. A handler that has deferred some work may go on with this.
request_fn request_begin;

// For handlers: runs `work` on another thread and, unless it fails, `then` on this one.
bool request_defer(struct request *request, request_fn *work, request_fn *then);

// For handlers: goes on with `then`, which may be NULL, once the world's generations so far are
// done.
bool request_await_generations(struct request *request, request_fn *then);

// For handlers that set `busy` themselves: goes on with `then`, which may be NULL.
void request_resume(struct request *request, request_fn *then);

// The object that the key "name" names, by world_find or a finder that also checks its kind.
typedef struct object *object_finder(const struct world *world, const char *name,
                                     struct error *err);
struct object *request_find(struct request *request, object_finder *find);

// Gives the request zeroed state of this size.
void *request_make_state(struct request *request, size_t size,
                         void (*finish)(struct request *request));

// The attachment that `object` names with its key "attachment".
static inline bool request_attachment(struct request *request, const cJSON *object,
                                      struct bytes *out)
{
    return attachment_read(&request->frame, object, out, &request->error);
}
