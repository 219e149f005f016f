// Writes a world's portals into a snapshot, with their names looked up.
#include <stdio.h>

#include "daemon/world/internal.h"
#include "daemon/world/portals/portals.h"
#include "daemon/world/revisions/state.h"

static const struct affine half_turn = {{{-1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, -1, 0}}};

struct writing {
    struct world *world;
    struct revision *revision;
    bool with_past;
    struct arena *arena;
    uint64_t next; // Of what follows the rows.
};

size_t portal_rows_bytes(const struct world *world)
{
    size_t bytes = round_up(world->portals.count * sizeof(uint32_t), 8);
    ARRAY_EACH (world->portals, object) {
        const struct portal_spec *portal = (*object)->portal;
        bytes += sizeof(struct portal_row) +
                 (portal->style.mode == PORTAL_MODE_MONITOR ? sizeof(struct camera) : 0) +
                 2 * (portal->show_only.count + portal->hidden.count) * sizeof(uint32_t);
    }
    return round_up(bytes, 8);
}

static uint32_t id_of(const struct world *world, const char *name)
{
    const struct object *object = name[0] ? world_find(world, name, NULL) : NULL;
    return object ? object->id : 0;
}

static void add_id(const struct writing *writing, struct id_list *list, uint32_t id)
{
    if (id != 0) {
        ((uint32_t *)arena_at(writing->arena, list->offset))[list->count++] = id;
    }
}

static struct id_list close_list(struct writing *writing, struct id_list list)
{
    id_list_sort(writing->arena->base, list);
    writing->next += round_up(list.count * sizeof(uint32_t), 8);
    return list;
}

// In a state of the past, a name means the object that had it then.
static struct id_list write_names(struct writing *writing, const struct name_list *names,
                                  const struct revision *past)
{
    struct id_list list = {writing->next, 0};
    NAME_LIST_EACH (*names, name) {
        add_id(writing, &list, id_of(writing->world, name));
        add_id(writing, &list,
               past ? name_table_find(past->name_table, past->name_table_size, name) : 0);
    }
    return close_list(writing, list);
}

// It looks out of the front of `source`, with the monitor's proportions.
static void aim_camera(const struct portal_row *row, const struct affine *source,
                       struct camera *camera)
{
    enum { SIDE = 2048 };
    static const struct affine outwards = {{{-1, 0, 0, 0}, {0, -1, 0, 0}, {0, 0, 1, 0}}};
    double across = vec3_length(affine_column(&row->frame, 0)),
           up = vec3_length(affine_column(&row->frame, 1));
    int width = (int)fmax(round(SIDE * across / fmax(across, up)), 1),
        height = (int)fmax(round(SIDE * up / fmax(across, up)), 1);
    double focal = width / 2.0 / tan(row->style.fov_deg * M_PI / 360);
    *camera = (struct camera){.width = width,
                              .height = height,
                              .fx = focal,
                              .fy = focal,
                              .cx = (width - 1) / 2.0,
                              .cy = (height - 1) / 2.0,
                              .near = 0.01,
                              .far = INFINITY,
                              .pose = affine_multiply(source, &outwards)};
}

static void write_camera(struct writing *writing, const struct portal_spec *portal,
                         const struct object *source, struct portal_row *row)
{
    struct camera *camera = arena_at(writing->arena, row->camera = writing->next);
    writing->next += sizeof *camera;
    if (portal->camera[0]) {
        struct state present = {.world = writing->world};
        struct placed_camera placed;
        struct error unused; // It is linked.
        state_place_camera(&present, state_find_camera(&present, portal->camera, &unused), &placed,
                           &unused);
        *camera = placed.camera;
        row->left_out = 0;
    } else {
        aim_camera(row, &source->body.pose, camera);
    }
    camera->far = fmax(fmin(camera->far, row->style.view_distance), camera->near * 1.001);
}

static void write_link(struct writing *writing, const struct object *object, struct portal_row *row)
{
    const struct portal_spec *portal = object->portal;
    const struct object *target =
        portal->target[0] ? world_find(writing->world, portal->target, NULL) : object;
    struct affine undo = affine_inverse(&object->body.pose);
    row->left_out = target->id;
    row->carry = affine_identity;
    if (portal->style.mode == PORTAL_MODE_MONITOR) {
        write_camera(writing, portal, target, row);
    } else if (portal_is_mirror(&portal->style)) {
        row->carry = portal_reflection(&row->frame);
    } else if (portal->has_offset) {
        affine_set_column(&row->carry, 3, portal->offset);
    } else {
        struct affine exit = affine_multiply(
            &target->body.pose,
            portal->style.mode == PORTAL_MODE_FAKE_WINDOW ? &affine_identity : &half_turn);
        row->carry = affine_multiply(&exit, &undo);
    }
}

static void write_row(struct writing *writing, const struct object *object, struct portal_row *row)
{
    const struct world *world = writing->world;
    const struct portal_spec *portal = object->portal;
    *row =
        (struct portal_row){.id = object->id,
                            .slot = object->slot,
                            .style = portal->style,
                            .linked = portal->flatness.fill > 0 && portals_is_linked(world, portal),
                            .nudges = portal->nudges,
                            .fill = portal->flatness.fill,
                            .planar = portal->flatness.planar,
                            .stand_in = portal->style.active ? id_of(world, portal->stand_in) : 0,
                            .shows_all = portal->show_only.count == 0};
    snprintf(row->name, sizeof row->name, "%s", object->name);
    row->live = row->linked && portal->style.running && world->portal_settings.enabled &&
                object->look.visible;
    struct revision *past = writing->with_past && row->style.active
                                ? history_at(world, history_delay(&row->style))
                                : NULL;
    if (past) {
        past->holders++;
        row->past = past->snapshot;
        ARRAY_PUSH(writing->revision->past, past);
    }
    row->show_only = write_names(writing, &portal->show_only, past);
    row->hidden = write_names(writing, &portal->hidden, past);
    if (row->fill > 0) {
        row->frame = portals_frame(object);
    }
    if (row->linked) {
        write_link(writing, object, row);
    }
}

void portal_rows_write(struct world *world, struct revision *revision, bool with_past,
                       uint64_t offset)
{
    struct snapshot *snapshot = arena_at(world->store->arena, revision->snapshot);
    size_t count = world->portals.count;
    struct writing writing = {.world = world,
                              .revision = revision,
                              .with_past = with_past,
                              .arena = world->store->arena,
                              .next = offset + count * sizeof(struct portal_row)};
    struct portal_row *rows = arena_at(writing.arena, offset);
    struct id_list reflection_only_ids = {writing.next, 0};
    ARRAY_EACH (world->portals, object) {
        add_id(&writing, &reflection_only_ids, id_of(world, (*object)->portal->stand_in));
    }
    snapshot->portals = offset;
    snapshot->portal_count = (uint32_t)count;
    snapshot->max_bounces = world->portal_settings.max_bounces;
    snapshot->reflection_only_ids = close_list(&writing, reflection_only_ids);
    for (size_t i = 0; i < count; i++) {
        write_row(&writing, world->portals.items[i], &rows[i]);
    }
}
