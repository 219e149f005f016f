// robot.describe: a robot's joints, and where its links are.
#include "daemon/world/robot.h"
#include "core/base/words.h"
#include "daemon/rpc/methods.h"

static void describe_joints(struct json_writer *json, const struct object *object)
{
    const struct model *model = object->body.model.asset->model;
    const struct model_link *links = model_items(model, model->links);
    json_open_list(json, "joints");
    for (size_t i = 0; i < model->links.count; i++) {
        if (links[i].type == MODEL_JOINT_FIXED) {
            continue;
        }
        json_open_object(json, NULL);
        json_put_text(json, "name", model_text(model, links[i].joint_name));
        json_put_text(json, "type", words_at(MODEL_JOINT_NAMES, (int)links[i].type).text);
        json_put_number(json, "value", object->robot->values[i]);
        if (links[i].limited) {
            json_put_number(json, "lower", links[i].lower);
            json_put_number(json, "upper", links[i].upper);
        }
        if (links[i].leader != MODEL_NONE) {
            json_put_text(json, "mimics", model_text(model, links[links[i].leader].joint_name));
        }
        json_close_object(json);
    }
    json_close_list(json);
}

static void describe_links(struct json_writer *json, const struct object *object)
{
    const struct model *model = object->body.model.asset->model;
    const struct model_link *links = model_items(model, model->links);
    const struct model_node *nodes = model_items(model, model->nodes);
    struct affine *frames = robot_link_frames(object);
    struct record record = {0};
    object_describe(object, ASPECT_BODY, &record);
    json_open_list(json, "links");
    for (size_t i = 0; i < model->links.count; i++) {
        uint32_t parent = nodes[i].parent;
        struct affine pose = robot_link_pose(&record, &frames[i]);
        json_open_object(json, NULL);
        json_put_text(json, "name", model_text(model, links[i].name));
        json_put_text(json, "parent",
                      parent == MODEL_NONE ? NULL : model_text(model, links[parent].name));
        json_put_pose(json, "pose", &pose);
        json_close_object(json);
    }
    json_close_list(json);
    free(frames);
}

bool handle_robot_describe(struct request *request)
{
    const struct object *object = request_find(request, world_find);
    if (!object || !object->robot) {
        return object &&
               json_invalid(&request->error, "object '%s' is not a URDF robot", object->name);
    }
    json_put_number(request->result, "revision", (double)request->world->revision);
    describe_joints(request->result, object);
    describe_links(request->result, object);
    return true;
}
