// Reading and changing the objects that are there, and their annotation colours.
#include "common/scene/palette.h"
#include "daemon/schema/read.h"
#include "daemon/unrealcv/cameras.h"
#include "daemon/world/annotation.h"

bool ucv_list_objects(struct ucv_call *call)
{
    call->reply->may_be_empty = true; // The client would take "ok" for a name.
    for (const struct object *object = call->world->objects; object; object = object->hh.next) {
        ucv_say_name(call->reply, object->name);
        ucv_say(call->reply, " ");
    }
    return true;
}

static struct object_spec begin_change(const struct object *object, unsigned fields)
{
    struct object_spec change;
    struct error unused;
    read_change(&(cJSON){.type = cJSON_Object}, &change, &unused);
    change.name = object->name;
    change.given = fields;
    return change;
}

static bool apply(struct ucv_call *call, struct object_spec *change)
{
    return world_update(call->world, change, 1, &call->reply->error);
}

bool ucv_get_object_pose(struct ucv_call *call)
{
    struct ucv_actor actor;
    if (!ucv_find_actor(call, &actor)) {
        return false;
    }
    if (actor.camera) {
        return ucv_camera_say_pose(call, &(struct camera_spec){.name = actor.camera->name,
                                                               .camera = actor.camera->camera});
    }
    ucv_say_pose(call, &actor.object->body.pose);
    return true;
}

bool ucv_set_object_pose(struct ucv_call *call)
{
    struct ucv_actor actor;
    if (!ucv_find_actor(call, &actor)) {
        return false;
    }
    if (actor.camera) {
        return ucv_camera_read_pose(call, &(struct camera_spec){.name = actor.camera->name,
                                                                .camera = actor.camera->camera});
    }
    struct object_spec change = begin_change(actor.object, (unsigned)call->variant);
    ucv_read_pose(call, &change.body.pose);
    return apply(call, &change);
}

bool ucv_get_scale(struct ucv_call *call)
{
    const struct object *object = ucv_find_object(call);
    if (object) {
        ucv_say_vector(call->reply, object->body.scale, 3, " ");
    }
    return object != NULL;
}

bool ucv_set_scale(struct ucv_call *call)
{
    const struct object *object = ucv_find_object(call);
    if (!object) {
        return false;
    }
    cJSON *keys = cJSON_CreateObject();
    cJSON_AddItemToObject(keys, "scale", cJSON_CreateDoubleArray(call->command->numbers, 3));
    struct object_spec change;
    bool ok = read_change(keys, &change, &call->reply->error);
    cJSON_Delete(keys);
    change.name = object->name;
    return ok && apply(call, &change);
}

bool ucv_set_visible(struct ucv_call *call)
{
    const struct object *object = ucv_find_object(call);
    if (!object) {
        return false;
    }
    struct object_spec change = begin_change(object, 0);
    MEMBERS_ADD(&change.changed_look, struct look, visible);
    change.look.visible = call->variant;
    return apply(call, &change);
}

bool ucv_get_bounds(struct ucv_call *call)
{
    const struct object *object = ucv_find_object(call);
    if (!object) {
        return false;
    }
    struct box box = object_bounds(object);
    if (!(box.low.x <= box.high.x)) { // A scatter with no instances.
        box = (struct box){0};
    }
    ucv_say_vector(call->reply, ucv_to_location((struct vec3){box.low.x, box.high.y, box.low.z}), 2,
                   " ");
    ucv_say(call->reply, " ");
    ucv_say_vector(call->reply, ucv_to_location((struct vec3){box.high.x, box.low.y, box.high.z}),
                   2, " ");
    return true;
}

bool ucv_get_mobility(struct ucv_call *call)
{
    struct ucv_actor actor = {0};
    bool found = ucv_find_actor(call, &actor);
    ucv_say(call->reply, "%s", actor.object && actor.object->terrain ? "Static" : "Movable");
    return found;
}

bool ucv_get_color(struct ucv_call *call)
{
    const struct object *object = ucv_find_object(call);
    uint32_t color = !object || object->annotation == ANNOTATION_NONE ? 0 : object->annotation;
    ucv_say(call->reply, "(R=%u,G=%u,B=%u,A=255)", color >> 16, color >> 8 & 255, color & 255);
    return object != NULL;
}

bool ucv_set_color(struct ucv_call *call)
{
    struct object *object = ucv_find_object(call);
    uint32_t color = 0;
    for (int i = 0; i < 3; i++) {
        color = color << 8 | (uint32_t)fmod(call->command->numbers[i], 256);
    }
    return object && annotation_set_color(call->world, object, color, &call->reply->error);
}

bool ucv_annotate_world(struct ucv_call *call)
{
    if (!call->variant) {
        annotation_deannotate(call->world);
    }
    return !call->variant || annotation_annotate(call->world, &call->reply->error);
}

bool ucv_annotate_object(struct ucv_call *call)
{
    struct object *object = ucv_find_object(call);
    return object && (object->annotation != ANNOTATION_NONE ||
                      annotation_set_color(call->world, object, palette_color_of_id(object->id),
                                           &call->reply->error));
}

// The client raises an error unless it gets its flag back.
bool ucv_annotation_cache(struct ucv_call *call)
{
    if (call->command->number_count > 0) {
        ucv_say(call->reply, "%d", call->command->numbers[0] != 0);
    }
    return true;
}
