#include "daemon/world/step.h"

#include "daemon/world/internal.h"
#include "daemon/world/robot.h"

// Beyond this, finding the box that the changes lie in would cost more than the step.
enum { MOST_MEASURED = 64 };

static bool find_objects(const struct world *world, struct step *step, struct error *err)
{
    static uint64_t last_step;
    last_step++;
    struct object *last = NULL;
    for (size_t i = 0; i < step->count; i++) {
        struct object *object = world_find_after(world, last, step->names[i], err);
        if (!object) {
            return false;
        }
        if (object->terrain || object->scatter || object->last_step == last_step) {
            return error_fail(err, ERROR_INVALID_ARGUMENT, "'%s' %s", object->name,
                              object->last_step == last_step
                                  ? "is named twice"
                                  : "is a terrain or a scatter, which a step cannot move");
        }
        object->last_step = last_step;
        last = step->objects[i] = object;
    }
    return true;
}

bool step_fit(struct world *world, struct step *step, size_t *bytes, struct error *err)
{
    if (!find_objects(world, step, err) ||
        (step->bulk && !bulk_fit(world, step->bulk, bytes, err))) {
        return false;
    }
    size_t rows = 0;
    for (size_t i = 0; i < step->robot_count; i++) {
        struct robot_change *change = &step->robots[i];
        change->object = world_find(world, change->name, err);
        if (!change->object) {
            return false;
        }
        const struct model *model = change->object->body.model.asset->model;
        if (!robot_fit(model, change->joints, change->count, err)) {
            return error_fail_in(err, "object '%s'", change->name);
        }
        rows += robot_rows(model);
    }
    *bytes += table_copy_cost(&world->records, step->count) + table_copy_cost(&world->joints, rows);
    return true;
}

static struct box reach_of(const struct step *step)
{
    if (step->count + step->robot_count > MOST_MEASURED || !isnan(step->time) || step->bulk) {
        return box_everywhere;
    }
    struct box reach = box_empty;
    for (size_t i = 0; i < step->count; i++) {
        reach = box_union(reach, world_reach_of(step->objects[i]));
    }
    for (size_t i = 0; i < step->robot_count; i++) {
        reach = box_union(reach, world_reach_of(step->robots[i].object));
    }
    return reach;
}

void step_apply(struct world *world, const struct step *step)
{
    if (step->count + step->robot_count == 0 && isnan(step->time) && !step->bulk) {
        return;
    }
    struct box before = reach_of(step);
    struct journal_entry *entry = world_advance(world);
    if (!isnan(step->time)) {
        entry = NULL; // Its box is everywhere already, and passing time can move the journal.
        history_pass_time(world, step->time);
    }
    if (step->bulk) {
        bulk_apply(world, step->bulk);
    }
    for (size_t i = 0; i < step->count; i++) {
        step->objects[i]->body.pose = step->poses[i];
        world_publish(world, step->objects[i]);
    }
    for (const struct robot_change *change = step->robots;
         change < step->robots + step->robot_count; change++) {
        if (change->count > 0) {
            robot_set(world, change->object, change->joints, change->count);
        }
    }
    if (entry) {
        entry->box = box_union(before, reach_of(step));
    }
}
