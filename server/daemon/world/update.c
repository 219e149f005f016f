// Changes to the objects that a world has.
#include "daemon/world/internal.h"

static bool check_outdoors(const struct object *object, const struct object_spec *change,
                           struct error *err)
{
    bool ok = (!object->terrain && !object->scatter) ||
              object_check_outdoors(change, object->terrain, err);
    if (ok && object->terrain && (change->given & FIELD_POSITION)) {
        ok = error_fail(err, ERROR_INVALID_ARGUMENT, "a terrain cannot move");
    }
    return ok || error_fail_in(err, "object '%s'", object->name);
}

static void use_changes(struct world *world, const struct object_spec *changes, size_t count,
                        int change)
{
    for (size_t i = 0; i < count; i++) {
        world_use_spec(world, &changes[i], change);
    }
}

bool world_update(struct world *world, struct object_spec *changes, size_t count, struct error *err)
{
    size_t bytes = table_copy_cost(&world->records, count), keypoints = 0, joints = 0;
    struct portal_tally portals = {0};
    for (struct object_spec *change = changes; change < changes + count; change++) {
        const struct object *object = world_find(world, change->name, err);
        if (!object || !check_outdoors(object, change, err) ||
            !object_fit(&object->body, change, err)) {
            return false;
        }
        bytes += 2 * labels_cost(change->label);
        keypoints += change->keypoint_count;
        joints += change->joints.count > 0 ? robot_rows(object->body.model.asset->model) : 0;
        if (change->given & FIELD_PORTAL) {
            portals_count(&portals, object->portal, -1);
            portals_count(&portals, change->portal, 1);
            bytes += portal_bytes(change->portal);
        }
    }
    bytes +=
        table_cost(&world->keypoints.params, keypoints) + table_copy_cost(&world->joints, joints);
    use_changes(world, changes, count, 1);
    if (!portals_admit(world, portals, NULL, err) || !world_admit(world, bytes, err)) {
        use_changes(world, changes, count, -1);
        return false;
    }
    struct journal_entry *entry = world_advance(world);
    entry->box = box_empty;
    for (const struct object_spec *change = changes; change < changes + count; change++) {
        struct object *object = world_find(world, change->name, NULL);
        entry->box = box_union(entry->box, world_reach_of(object));
        object_change(object, change);
        if (change->joints.count > 0) {
            robot_set(world, object, change->joints.items, change->joints.count);
        }
        entry->box = box_union(entry->box, world_reach_of(object));
        if (change->given & FIELD_TEXTURE) {
            world_set_texture(world, object, change->look.texture.asset);
        }
        if (change->given & FIELD_PORTAL) {
            portals_set(world, object, change->portal);
        }
        if (change->given & FIELD_KEYPOINTS) {
            keypoints_set(world, object, change->keypoints, change->keypoint_count);
        }
        if (change->given & FIELD_LABEL) {
            ledger_refund(world->ledger, world_heap_bytes(object->name, object->label));
            free(object->label);
            object->label = memory_copy_text(change->label);
            object->label_place = settings_place_label(world, change->label);
            ledger_charge(world->ledger, world_heap_bytes(object->name, object->label));
        }
        world_publish(world, object);
    }
    return true;
}
