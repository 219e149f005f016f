// One command as its handler sees it. commands.def lists the handlers, and docs/unrealcv.md says
// what they do.
#pragma once
#include "daemon/unrealcv/axes.h"
#include "daemon/unrealcv/command.h"
#include "daemon/unrealcv/names.h"
#include "daemon/unrealcv/port.h"
#include "daemon/unrealcv/reply.h"

enum { UCV_POSE = FIELD_POSITION | FIELD_ROTATION };

struct ucv_caller {
    struct session *session;
    struct ucv_port *port;
    size_t batch_left; // Commands of a vbatch that have yet to run.
    bool in_batch;     // Some have run, and the rest follow without a pause.
    bool deaf;         // Replies no longer reach it.
};

struct ucv_call {
    struct ucv_caller *caller;
    struct world *world;
    const struct ucv_command *command;
    int variant; // From its row.
    struct ucv_reply *reply;
};

// Returns false after setting the reply's error.
typedef bool ucv_handler(struct ucv_call *call);

#define ucv_fail(call, ...) error_fail(&(call)->reply->error, ERROR_INVALID_ARGUMENT, __VA_ARGS__)

#define X(template, handler, variant, help) ucv_handler ucv_##handler;
#include "daemon/unrealcv/commands.def"

// For a body's pose: the location, the rotation or both, as the variant says.
void ucv_say_pose(struct ucv_call *call, const struct affine *pose);
void ucv_read_pose(const struct ucv_call *call, struct affine *pose);

// What the command's first word names. As in Unreal, a camera is an actor too.
struct ucv_actor {
    struct object *object; // Just one of these is set.
    struct named_camera *camera;
};

// An exact name comes first, and then one in any case.
bool ucv_find_actor(struct ucv_call *call, struct ucv_actor *actor);
struct object *ucv_find_object(struct ucv_call *call); // NULL on failure.

bool ucv_find_exactly(const struct world *world, const char *name, struct ucv_actor *actor);

// Hands a command to its handler. The reply is then ready to be settled, or waits for work.
void ucv_dispatch(struct ucv_caller *caller, struct bytes text, struct ucv_reply *reply);
