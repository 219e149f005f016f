#include "daemon/world/revisions/state.h"

#include "daemon/world/internal.h"
#include "daemon/world/robot.h"

size_t state_cost(const struct world *world)
{
    return sizeof(struct state) + cameras_cost(HASH_COUNT(world->cameras));
}

struct state state_hold(struct world *world)
{
    return (struct state){.world = NULL,
                          .revision = revision_hold(world),
                          .cameras = cameras_copy(world->cameras),
                          .quality = world_quality(world)};
}

void state_release(struct state *state)
{
    revision_release(state->revision);
    cameras_free(state->cameras);
}

struct revision *state_hold_revision(const struct state *state)
{
    if (state->world) {
        return revision_hold(state->world);
    }
    state->revision->holders++;
    return state->revision;
}

struct quality_change state_quality(const struct state *state)
{
    return state->world ? world_quality(state->world) : state->quality;
}

uint64_t state_loads(const struct state *state)
{
    return state->world ? state->world->loads : state->revision->loads;
}

const struct mounted_camera *state_find_camera(const struct state *state, const char *name,
                                               struct error *err)
{
    const struct named_camera *entry =
        cameras_find(state->world ? state->world->cameras : state->cameras, name, err);
    return entry ? &entry->camera : NULL;
}

static const struct record *find_record(const uint8_t *arena, const struct snapshot *snapshot,
                                        uint32_t id)
{
    const struct record *found = NULL;
    for (uint32_t slot = 0; id > 0 && !found && slot < snapshot->records.count; slot++) {
        const struct record *record = snapshot_row(arena, &snapshot->records, slot, sizeof *record);
        bool body = !(record->flags & (RECORD_STAND_IN | RECORD_HAIR));
        found = record->model && record->id == id && body ? record : NULL;
    }
    return found;
}

// Finds the parent's record, and the pose in the world of what the camera is attached to.
static bool find_mount(const struct state *state, const struct mounted_camera *mounted,
                       struct record *record, struct affine *pose, struct error *err)
{
    const struct store *store = state->world ? state->world->store : state->revision->params.store;
    const uint8_t *arena = store->arena->base;
    const struct snapshot *snapshot = NULL;
    const struct object *object = NULL;
    const struct record *found;
    if (state->world) {
        object = world_find(state->world, mounted->parent, NULL);
        found = object ? table_row(&state->world->records, object->slot) : NULL;
    } else {
        const struct revision *revision = state->revision;
        snapshot = (const void *)(arena + revision->snapshot);
        found = find_record(
            arena, snapshot,
            name_table_find(revision->name_table, revision->name_table_size, mounted->parent));
    }
    if (!found) {
        return error_fail(err, ERROR_NOT_FOUND, "the camera's parent '%s' is not in the world",
                          mounted->parent);
    }
    *record = *found;
    *pose = record->pose;
    if (!mounted->link[0]) {
        return true;
    }
    const struct model *model = (const void *)(arena + record->model);
    if (!robot_check_link(model, mounted->link, err)) {
        return error_fail_in(err, "the camera's parent '%s'", mounted->parent);
    }
    struct affine *frames =
        object ? robot_link_frames(object) : snapshot_link_frames(arena, snapshot, record);
    *pose = robot_link_pose(record, &frames[links_find(model, mounted->link)]);
    free(frames);
    return true;
}

bool state_place_camera(const struct state *state, const struct mounted_camera *mounted,
                        struct placed_camera *placed, struct error *err)
{
    *placed = (struct placed_camera){
        .camera = camera_with_beams(mounted->camera, mounted->elevations_deg)};
    if (!mounted->parent[0]) {
        return true;
    }
    struct record parent;
    struct affine mount;
    if (!find_mount(state, mounted, &parent, &mount, err)) {
        return false;
    }
    placed->camera.pose = affine_multiply(&mount, &mounted->camera.pose);
    struct vec3 arm = vec3_add(affine_direction(&mount, affine_column(&mounted->camera.pose, 3)),
                               vec3_sub(affine_column(&mount, 3), affine_column(&parent.pose, 3)));
    placed->spin = vec3_from_floats(parent.motion.spin);
    placed->velocity =
        vec3_add(vec3_from_floats(parent.motion.velocity), vec3_cross(placed->spin, arm));
    return true;
}
