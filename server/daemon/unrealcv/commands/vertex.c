// An object's vertices, which are written out on another thread.
#include "daemon/unrealcv/call.h"
#include "daemon/world/robot.h"

enum { LINE_BYTES = 64 }; // Enough for anything within a hundred kilometres.

struct posed {
    struct record record;   // Unscaled, at the origin.
    struct affine frames[]; // Of a robot's links.
};

static struct posed *copy_pose(const struct object *object)
{
    struct body body = object->body;
    size_t bytes = body.model.asset->model->links.count * sizeof(struct affine);
    struct posed *posed = memory_zeroed(1, sizeof *posed + bytes);
    body.pose = affine_identity;
    body.scale = (struct vec3){1, 1, 1};
    body_place(&body, &posed->record);
    if (object->robot) {
        struct affine *frames = robot_link_frames(object);
        memcpy(posed->frames, frames, bytes);
        free(frames);
    }
    return posed;
}

static const struct model_mesh *mesh_of(const struct model *model, const struct model_part *part)
{
    return (const struct model_mesh *)model_items(model, model->meshes) + part->mesh;
}

static void write_vertices(struct ucv_reply *reply)
{
    const struct posed *posed = reply->state;
    const struct model *model = reply->asset->model;
    const struct model_part *parts = model_items(model, model->parts);
    for (const struct model_part *part = parts; part < parts + model->parts.count; part++) {
        struct affine to_file =
            model_is_robot(model)
                ? links_part_transform(model, posed->frames, (uint32_t)(part - parts))
                : part->transform;
        struct affine to_object = affine_multiply(&posed->record.transform, &to_file);
        struct model_span span = mesh_of(model, part)->positions;
        const float *positions = model_items(model, span);
        for (size_t i = 0; i < span.count; i++) {
            struct vec3 vertex = vec3_from_floats(positions + 3 * i);
            vertex.z += copysign(posed->record.stretch, vertex.z);
            ucv_say_vector(reply, ucv_to_location(affine_point(&to_object, vertex)), 5, "     ");
            ucv_say(reply, "\n");
        }
    }
}

bool ucv_get_vertices(struct ucv_call *call)
{
    const struct object *object = ucv_find_object(call);
    if (!object || object->terrain || object->scatter || object->body.particles.emitter.count > 0) {
        return object != NULL;
    }
    struct service *service = call->caller->session->service;
    const struct model *model = object->body.model.asset->model;
    const struct model_part *parts = model_items(model, model->parts);
    size_t count = 0, most = ((size_t)MIN(service->options->capture_mb, 1024) << 20) / LINE_BYTES;
    for (size_t i = 0; i < model->parts.count; i++) {
        count += mesh_of(model, &parts[i])->positions.count;
    }
    if (count > most) {
        return ucv_fail(call, "The object has %zu vertices, and a reply holds %zu (--capture-mb)",
                        count, most);
    }
    struct ucv_reply *reply = call->reply;
    reply->state = copy_pose(object);
    store_hold(&service->store, reply->asset = object->body.model.asset, 1);
    ucv_reply_reserve(reply, count * LINE_BYTES);
    reply->holds_back = true; // Or one session could take up all the threads.
    ucv_reply_defer(reply, write_vertices);
    return true;
}
