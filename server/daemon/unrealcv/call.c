#include "daemon/unrealcv/call.h"

#include "daemon/schema/read_pose.h"

enum { ALWAYS_ANSWERED_BYTES = 1 << 20 };

static const struct {
    ucv_handler *handle;
    int variant;
} rows[] = {
#define X(template, handler, variant, help) {ucv_##handler, variant},
#include "daemon/unrealcv/commands.def"
};

static bool check(struct ucv_call *call)
{
    const struct ucv_command *command = call->command;
    const double most = LIMIT_COORDINATE * UCV_CM_PER_METRE;
    for (int i = 0; i < command->number_count; i++) {
        if (fabs(command->numbers[i]) > most) {
            return ucv_fail(call, "%g is too large; the limit is %g", command->numbers[i], most);
        }
    }
    // A vbatch cannot wait for its replies to be read.
    const struct ledger *replies = &call->caller->session->replies;
    if (call->caller->in_batch && strncmp(command->text, "vget", 4) == 0 &&
        replies->used > ALWAYS_ANSWERED_BYTES && !ledger_check(replies, 0, &call->reply->error)) {
        error_prefix(&call->reply->error, "The replies of this vbatch are too large");
        return false;
    }
    return true;
}

void ucv_call_run(struct ucv_caller *caller, struct bytes text, struct ucv_reply *reply)
{
    struct ucv_command command;
    struct ucv_call call = {caller, .command = &command, .reply = reply};
    switch (ucv_command_parse(text, &command)) {
    case UCV_UNKNOWN:
        ucv_say(reply, "error No handler found for URI '%s'", command.text);
        break;
    case UCV_UNREAL_ONLY:
        ucv_say(reply, "error Only Unreal Engine can run '%s'; this server is Lenscast",
                command.text);
        break;
    case UCV_TOO_LONG:
        ucv_say(reply, "error A command has at most %d bytes", UCV_COMMAND_BYTES);
        break;
    case UCV_MATCHED:
        call.variant = rows[command.row].variant;
        call.world = ucv_port_world(caller->port, caller->session, &reply->error);
        if (call.world && check(&call)) {
            rows[command.row].handle(&call);
        }
    }
}

void ucv_say_pose(struct ucv_call *call, const struct affine *pose)
{
    if (call->variant & FIELD_POSITION) {
        ucv_say_vector(call->reply, ucv_to_location(affine_column(pose, 3)), 3, " ");
    }
    if (call->variant == UCV_POSE) {
        ucv_say(call->reply, " ");
    }
    if (call->variant & FIELD_ROTATION) {
        ucv_say_vector(call->reply, ucv_to_angles(pose), 3, " ");
    }
}

void ucv_read_pose(const struct ucv_call *call, struct affine *pose)
{
    const double *last_three = call->command->numbers + call->command->number_count - 3;
    if (call->variant & FIELD_POSITION) {
        affine_set_column(pose, 3,
                          ucv_from_location(last_three - (call->variant == UCV_POSE ? 3 : 0)));
    }
    if (call->variant & FIELD_ROTATION) {
        ucv_set_angles(pose, last_three);
    }
    read_plain_zeros(pose);
}

static bool find_in_any_case(const struct world *world, const char *name, struct ucv_actor *actor)
{
    actor->object = world->objects;
    while (actor->object && strcasecmp(actor->object->name, name) != 0) {
        actor->object = actor->object->hh.next;
    }
    actor->camera = actor->object ? NULL : world->cameras;
    while (actor->camera && strcasecmp(actor->camera->name, name) != 0) {
        actor->camera = actor->camera->hh.next;
    }
    return actor->object || actor->camera;
}

bool ucv_find_exactly(const struct world *world, const char *name, struct ucv_actor *actor)
{
    *actor = (struct ucv_actor){.object = world_find(world, name, NULL)};
    if (!actor->object) {
        HASH_FIND_STR(world->cameras, name, actor->camera);
    }
    return actor->object || actor->camera;
}

bool ucv_find_actor(struct ucv_call *call, struct ucv_actor *actor)
{
    struct ucv_name name;
    return (ucv_name_from_word(call->command->words[0], &name) &&
            (ucv_find_exactly(call->world, name.text, actor) ||
             find_in_any_case(call->world, name.text, actor))) ||
           ucv_fail(call, "Cannot find object");
}

struct object *ucv_find_object(struct ucv_call *call)
{
    struct ucv_actor actor = {0};
    if (ucv_find_actor(call, &actor) && actor.camera) {
        error_set(&call->reply->error, ERROR_INVALID_ARGUMENT, "%s is a camera, which has no body",
                  call->command->words[0]);
    }
    return actor.object;
}
