// Adding, renaming and removing objects and cameras, and their classes.
#include "core/base/words.h"
#include "daemon/schema/read.h"
#include "daemon/session/worlds.h"
#include "daemon/unrealcv/cameras.h"

// Each but the first is a shape of one metre.
#define CLASS_NAMES "FusionCameraActor CubeActor SphereActor CylinderActor"
#define CLASS_SHAPES "- box sphere cylinder"
enum { CLASS_CAMERA, CLASS_CUBE };

static bool is_taken(const struct ucv_call *call, const char *name)
{
    return ucv_find_exactly(call->world, name, &(struct ucv_actor){0}) ||
           (!call->world->cameras && strcmp(name, UCV_FIRST_CAMERA) == 0);
}

static bool read_name(struct ucv_call *call, const char *word, struct ucv_name *name)
{
    return ucv_name_from_word(word, name)
               ? json_check_name(name->text, "name", &call->reply->error)
               : ucv_fail(call, "A name has at most %d bytes", LIMIT_NAME_BYTES);
}

static bool add_shape(struct ucv_call *call, const char *name, const char *shape,
                      struct vec3 position)
{
    struct error *err = &call->reply->error;
    cJSON *keys = cJSON_CreateObject();
    cJSON_AddStringToObject(keys, "name", name);
    cJSON_AddStringToObject(keys, "shape", shape);
    cJSON_AddItemToObject(
        keys, "position",
        cJSON_CreateDoubleArray((double[]){position.x, position.y, position.z}, 3));
    struct object_spec spec;
    bool ok = read_object(keys, &spec, err) &&
              worlds_resolve_body(call->caller->session, &spec.body, err) &&
              object_fit(&spec.body, &spec, err) && world_spawn(call->world, &spec, err);
    object_spec_finish(&spec);
    cJSON_Delete(keys);
    return ok;
}

// A name that is empty or taken gives way to an automatic one.
static bool add(struct ucv_call *call, int class, struct ucv_name *name)
{
    const struct ucv_command *command = call->command;
    struct vec3 position =
        command->number_count > 0 ? ucv_from_location(command->numbers) : (struct vec3){0};
    while (!name->text[0] || is_taken(call, name->text)) {
        snprintf(name->text, sizeof name->text, "%s_%lu", words_at(CLASS_NAMES, class).text,
                 call->caller->port->next_spawned++);
    }
    ucv_say_name(call->reply, name->text);
    return class == CLASS_CAMERA
               ? ucv_camera_add(call, name->text, position)
               : add_shape(call, name->text, words_at(CLASS_SHAPES, class).text, position);
}

bool ucv_spawn_camera(struct ucv_call *call)
{
    return add(call, CLASS_CAMERA, &(struct ucv_name){""});
}

bool ucv_spawn_cube(struct ucv_call *call)
{
    const char *word = call->command->words[0];
    struct ucv_name name = {""};
    return (!word || read_name(call, word, &name)) && add(call, CLASS_CUBE, &name);
}

bool ucv_spawn(struct ucv_call *call)
{
    const char *class_name = call->command->words[0], *word = call->command->words[1];
    struct ucv_name name = {""};
    if (word && !read_name(call, word, &name)) {
        return false;
    }
    if (word && is_taken(call, name.text)) {
        return ucv_fail(call, "Failed to spawn %s, object exists.", word);
    }
    int class = words_find(CLASS_NAMES, class_name);
    return class >= 0 ? add(call, class, &name)
                      : ucv_fail(call, "Can not find a class with name '%.500s'", class_name);
}

static struct word class_of(const struct object *object)
{
    const struct body *body = &object->body;
    bool unit = body->size.x == 1 && body->size.y == 1 && body->size.z == 1 && !object->scatter &&
                body->particles.emitter.count == 0;
    int class = unit ? words_find(CLASS_SHAPES, words_at(SHAPE_NAMES, body->shape).text) : -1;
    return object->terrain ? (struct word){"Landscape"}
           : class > 0     ? words_at(CLASS_NAMES, class)
                           : (struct word){"StaticMeshActor"};
}

bool ucv_get_class(struct ucv_call *call)
{
    struct ucv_actor actor;
    if (!ucv_find_actor(call, &actor)) {
        return false;
    }
    ucv_say(call->reply, "%s",
            (actor.object ? class_of(actor.object) : words_at(CLASS_NAMES, CLASS_CAMERA)).text);
    return true;
}

bool ucv_rename(struct ucv_call *call)
{
    const char *word = call->command->words[1];
    struct ucv_actor actor;
    struct ucv_name name, old;
    if (!ucv_find_actor(call, &actor) || !read_name(call, word, &name)) {
        return false;
    }
    snprintf(old.text, sizeof old.text, "%s",
             actor.object ? actor.object->name : actor.camera->name);
    if (strcmp(name.text, old.text) == 0) {
        ucv_say(call->reply, "The name has already been set");
        return true;
    }
    if (is_taken(call, name.text)) {
        return ucv_fail(
            call, "Renaming an object to overwrite an existing object is not allowed: %s", word);
    }
    if (actor.object) {
        return world_rename(call->world, actor.object, name.text, &call->reply->error);
    }
    world_rename_camera(call->world, actor.camera, name.text);
    ucv_port_move_widths(call->caller->port, old.text, name.text);
    return true;
}

bool ucv_destroy(struct ucv_call *call)
{
    struct ucv_actor actor;
    if (!ucv_find_actor(call, &actor)) {
        return false;
    }
    struct ucv_name name; // The actor's own goes with it.
    snprintf(name.text, sizeof name.text, "%s",
             actor.object ? actor.object->name : actor.camera->name);
    if (actor.object) {
        return world_remove(call->world, (const char *[]){name.text}, 1, &call->reply->error);
    }
    ucv_port_move_widths(call->caller->port, name.text, NULL);
    return world_remove_camera(call->world, name.text, &call->reply->error);
}
