#include "daemon/world/robot.h"

#include <stdio.h>

#include "daemon/world/internal.h"

size_t robot_bytes(const struct model *model)
{
    size_t count = model->links.count;
    return count > 0 ? sizeof(struct robot) + count * sizeof(double) : 0;
}

size_t robot_rows(const struct model *model)
{
    return (model->links.count + JOINT_ROW_VALUES - 1) / JOINT_ROW_VALUES;
}

static bool refuse_name(const struct model *model, bool joint, const char *name, struct error *err)
{
    const struct model_link *links = model_items(model, model->links);
    char names[400] = "";
    size_t used = 0;
    for (size_t i = 0; i < model->links.count && used < sizeof names; i++) {
        if (!joint || links[i].type != MODEL_JOINT_FIXED) {
            used +=
                (size_t)snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "",
                                 model_text(model, joint ? links[i].joint_name : links[i].name));
        }
    }
    const char *kind = joint ? "movable joint" : "link";
    return error_fail(err, ERROR_NOT_FOUND, "there is no %s '%.100s'; it has %s%s", kind, name,
                      used > 0 ? names : "none",
                      model_is_robot(model) ? "" : ", as it is not a URDF robot");
}

bool robot_check_link(const struct model *model, const char *link, struct error *err)
{
    return links_find(model, link) != MODEL_NONE || refuse_name(model, false, link, err);
}

bool robot_fit(const struct model *model, struct joint_change *changes, size_t count,
               struct error *err)
{
    const struct model_link *links = model_items(model, model->links);
    size_t total = model->links.count, at = 0; // Joints mostly come in order.
    for (struct joint_change *change = changes; count > 0; count--, change++) {
        size_t left = total;
        for (; left > 0; left--, at = (at + 1) % total) {
            if (links[at].type != MODEL_JOINT_FIXED &&
                strcmp(model_text(model, links[at].joint_name), change->name) == 0) {
                break;
            }
        }
        if (left == 0) {
            return refuse_name(model, true, change->name, err);
        }
        change->link = (uint32_t)at;
    }
    return true;
}

struct affine *robot_link_frames(const struct object *object)
{
    const struct model *model = object->body.model.asset->model;
    struct affine *frames = memory_resize(NULL, model->links.count, sizeof *frames);
    links_place(model, object->robot->values, frames);
    return frames;
}

struct affine robot_link_pose(const struct record *record, const struct affine *frame)
{
    // Between the file's frame and the object's there is only a scale and the turn upright.
    struct affine unplace = affine_inverse(&record->pose);
    struct affine upright = affine_multiply(&unplace, &record->transform);
    const double scale[] = {record->scale.x, record->scale.y, record->scale.z};
    for (int row = 0; row < 3; row++) {
        double length = copysign(vec3_length(affine_row(&upright, row)), scale[row]);
        for (int column = 0; column < 3; column++) {
            upright.m[row][column] = round(upright.m[row][column] / length);
        }
    }
    struct affine turned = affine_multiply(&upright, frame);
    struct affine pose = affine_multiply(&record->pose, &turned);
    affine_set_column(&pose, 3, affine_point(&record->transform, affine_column(frame, 3)));
    return pose;
}

static void publish(struct world *world, struct object *object)
{
    const struct model *model = object->body.model.asset->model;
    const struct model_part *parts = model_items(model, model->parts);
    const struct model_mesh *meshes = model_items(model, model->meshes);
    struct robot *robot = object->robot;
    struct affine *frames = robot_link_frames(object);
    robot->bounds = box_empty;
    for (uint32_t i = 0; i < model->parts.count; i++) {
        const struct model_mesh *mesh = &meshes[parts[i].mesh];
        struct affine transform = links_part_transform(model, frames, i);
        struct box own = {vec3_from_floats(mesh->low), vec3_from_floats(mesh->high)};
        robot->bounds = box_union(robot->bounds, box_transformed(own, &transform));
    }
    free(frames);
    size_t count = model->links.count;
    for (uint64_t next = robot->first_row, done = 0; next > 0; done += JOINT_ROW_VALUES) {
        struct joint_row *row = table_write(&world->joints, (uint32_t)next - 1);
        memcpy(row->values, robot->values + done,
               MIN(count - done, JOINT_ROW_VALUES) * sizeof(double));
        next = row->next;
    }
}

void robot_set(struct world *world, struct object *object, const struct joint_change *changes,
               size_t count)
{
    const struct model *model = object->body.model.asset->model;
    const struct model_link *links = model_items(model, model->links);
    double *values = object->robot->values;
    bool given[LIMIT_LINKS];
    memset(given, 0, model->links.count);
    for (size_t i = 0; i < count; i++) {
        values[changes[i].link] = changes[i].value;
        given[changes[i].link] = true;
    }
    for (size_t i = 0; i < model->links.count; i++) {
        if (links[i].leader != MODEL_NONE && given[links[i].leader] && !given[i]) {
            double value = links[i].multiplier * values[links[i].leader] + links[i].offset;
            values[i] = fmin(fmax(value, -LIMIT_COORDINATE), LIMIT_COORDINATE);
        }
    }
    publish(world, object);
}

void robot_add(struct world *world, struct object *object, const struct object_spec *spec)
{
    const struct model *model = object->body.model.asset->model;
    struct robot *robot = object->robot = memory_zeroed(1, robot_bytes(model));
    ledger_charge(world->ledger, robot_bytes(model));
    for (size_t i = 0; i < robot_rows(model); i++) {
        uint32_t index = table_take(&world->joints);
        struct joint_row *row = table_write(&world->joints, index);
        row->next = robot->first_row;
        robot->first_row = index + 1;
    }
    links_start(model, robot->values);
    robot_set(world, object, spec->joints.items, spec->joints.count);
}

void robot_drop(struct world *world, struct object *object)
{
    for (uint64_t next = object->robot->first_row; next > 0;) {
        ARRAY_PUSH(world->joints.free_rows, (uint32_t)next - 1);
        next = ((const struct joint_row *)table_row(&world->joints, (uint32_t)next - 1))->next;
    }
    ledger_refund(world->ledger, robot_bytes(object->body.model.asset->model));
    free(object->robot);
}
