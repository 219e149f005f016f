#include "daemon/unrealcv/call.h"

#include "daemon/schema/read.h"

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
