#include "daemon/unrealcv/call.h"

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
        return error_fail_in(&call->reply->error, "The replies of this vbatch are too large");
    }
    return true;
}

void ucv_dispatch(struct ucv_caller *caller, struct bytes text, struct ucv_reply *reply)
{
    struct ucv_command command;
    struct ucv_call call = {.caller = caller, .command = &command, .reply = reply};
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
