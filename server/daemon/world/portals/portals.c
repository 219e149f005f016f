#include "daemon/world/portals/portals.h"

#include "common/camera/lens.h"
#include "daemon/world/internal.h"

size_t portals_running(const struct world *world)
{
    size_t running = 0;
    ARRAY_EACH (world->portals, object) {
        running += (*object)->portal->style.running;
    }
    return running;
}

bool portals_is_linked(const struct world *world, const struct portal_spec *portal)
{
    if (portal->camera[0]) {
        const struct named_camera *entry = cameras_find(world->cameras, portal->camera, NULL);
        return entry && lens_is_linear(&entry->camera.camera) &&
               cameras_have_mount(world, &entry->camera, &(struct error){0});
    }
    return !portal->target[0] || world_find(world, portal->target, NULL);
}

struct affine portals_frame(const struct object *object)
{
    struct record record;
    body_place(&object->body, &record);
    return flatness_place(&object->portal->flatness, &record.transform, &object->body.pose);
}

struct object *portals_find(const struct world *world, const char *name, struct error *err)
{
    struct object *object = world_find(world, name, err);
    if (object && !object->portal) {
        error_set(err, ERROR_NOT_FOUND, "object '%s' is not a surface", name);
        return NULL;
    }
    return object;
}

bool portals_fit(const struct body *body, struct portal_spec *portal, struct error *err)
{
    struct body unplaced = *body;
    struct record record;
    unplaced.pose = affine_identity;
    portal->fitted_size = body->size;
    portal->fitted_scale = body->scale;
    body_place(&unplaced, &record);
    if (body->model.asset->model->links.count > 1) {
        return error_fail(err, ERROR_INVALID_SURFACE_MESH, "a robot cannot be a surface");
    }
    return body->particles.emitter.count > 0
               ? error_fail(err, ERROR_INVALID_SURFACE_MESH, "particles cannot be a surface")
               : flatness_measure(body->model.asset->model, &record.transform, &portal->flatness,
                                  err);
}

void portals_start(struct world *world, struct object *object)
{
    world_advance(world);
    object->portal->style.running = true;
}

void portals_nudge(struct world *world, struct object *object)
{
    world_advance(world);
    object->portal->nudges++;
}

void portals_count(struct portal_tally *tally, const struct portal_spec *portal, int change)
{
    if (portal) {
        tally->all += change;
        tally->running += portal->style.running ? change : 0;
    }
}

bool portals_admit(const struct world *world, struct portal_tally added,
                   const struct scene *replacing, struct error *err)
{
    long all = added.all + (replacing ? 0 : (long)world->portals.count);
    int most = !replacing               ? world->portal_settings.most
               : replacing->has_portals ? replacing->portals.most
                                        : portal_settings_defaults.most;
    if (all > LIMIT_SURFACES) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED, "a world holds at most %d surfaces",
                          LIMIT_SURFACES);
    }
    // A saved world may have had `most` lowered while its portals ran.
    return added.running <= 0 || (replacing && replacing->has_saved) ||
           added.running + (replacing ? 0 : (long)portals_running(world)) <= most ||
           error_fail(
               err, ERROR_BUDGET_EXCEEDED,
               "the world may run %d surfaces; shut one down, or raise 'most' in its 'surfaces'",
               most);
}

void portals_set(struct world *world, struct object *object, const struct portal_spec *portal)
{
    if (!portal && !object->portal) {
        return;
    }
    size_t place = 0;
    while (place < world->portals.count && world->portals.items[place]->id < object->id) {
        place++;
    }
    size_t after = world->portals.count - place, size = sizeof(struct object *);
    if (!object->portal) {
        ARRAY_PUSH(world->portals, object);
        memmove(&world->portals.items[place + 1], &world->portals.items[place], after * size);
        world->portals.items[place] = object;
    } else if (!portal) {
        memmove(&world->portals.items[place], &world->portals.items[place + 1], (after - 1) * size);
        world->portals.count--;
    }
    ledger_refund(world->ledger, portal_bytes(object->portal));
    portal_destroy(object->portal);
    object->portal = portal ? portal_copy(portal) : NULL;
    ledger_charge(world->ledger, portal_bytes(object->portal));
    history_prune(world);
}
