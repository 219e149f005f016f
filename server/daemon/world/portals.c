#include "daemon/world/portals.h"

#include "common/camera/lens.h"
#include "daemon/world/internal.h"

size_t surfaces_running(const struct world *world)
{
    size_t running = 0;
    ARRAY_EACH (world->surfaces, object) {
        running += (*object)->surface->style.running;
    }
    return running;
}

bool surfaces_is_linked(const struct world *world, const struct surface_spec *surface)
{
    if (surface->camera[0]) {
        const struct named_camera *entry = cameras_find(world->cameras, surface->camera, NULL);
        return entry && lens_is_linear(&entry->camera.camera) &&
               cameras_have_mount(world, &entry->camera, &(struct error){0});
    }
    return !surface->target[0] || world_find(world, surface->target, NULL);
}

struct affine surfaces_frame(const struct object *object)
{
    struct record record;
    body_place(&object->body, &record);
    return flatness_place(&object->surface->flatness, &record.transform, &object->body.pose);
}

struct object *surfaces_find(const struct world *world, const char *name, struct error *err)
{
    struct object *object = world_find(world, name, err);
    if (object && !object->surface) {
        error_set(err, ERROR_NOT_FOUND, "object '%s' is not a surface", name);
        return NULL;
    }
    return object;
}

bool surfaces_fit(const struct body *body, struct surface_spec *surface, struct error *err)
{
    struct body unplaced = *body;
    struct record record;
    unplaced.pose = affine_identity;
    surface->fitted_size = body->size;
    surface->fitted_scale = body->scale;
    body_place(&unplaced, &record);
    if (model_links(body->model.asset->model).count > 1) {
        return error_fail(err, ERROR_INVALID_SURFACE_MESH, "a robot cannot be a surface");
    }
    return body->particles.emitter.count > 0
               ? error_fail(err, ERROR_INVALID_SURFACE_MESH, "particles cannot be a surface")
               : flatness_measure(body->model.asset->model, &record.transform, &surface->flatness,
                                  err);
}

void surfaces_start(struct world *world, struct object *object)
{
    world_advance(world);
    object->surface->style.running = true;
}

void surfaces_nudge(struct world *world, struct object *object)
{
    world_advance(world);
    object->surface->nudges++;
}

void surfaces_count(struct surface_tally *tally, const struct surface_spec *surface, int change)
{
    if (surface) {
        tally->all += change;
        tally->running += surface->style.running ? change : 0;
    }
}

bool surfaces_admit(const struct world *world, struct surface_tally added,
                    const struct scene *replacing, struct error *err)
{
    long all = added.all + (replacing ? 0 : (long)world->surfaces.count);
    int most = !replacing                ? world->surface_settings.most
               : replacing->has_surfaces ? replacing->surfaces.most
                                         : surface_settings_defaults.most;
    if (all > LIMIT_SURFACES) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED, "a world holds at most %d surfaces",
                          LIMIT_SURFACES);
    }
    // A saved world may have had `most` lowered while its surfaces ran.
    return added.running <= 0 || (replacing && replacing->has_saved) ||
           added.running + (replacing ? 0 : (long)surfaces_running(world)) <= most ||
           error_fail(
               err, ERROR_BUDGET_EXCEEDED,
               "the world may run %d surfaces; shut one down, or raise 'most' in its 'surfaces'",
               most);
}

void surfaces_set(struct world *world, struct object *object, const struct surface_spec *surface)
{
    if (!surface && !object->surface) {
        return;
    }
    size_t place = 0;
    while (place < world->surfaces.count && world->surfaces.items[place]->id < object->id) {
        place++;
    }
    size_t after = world->surfaces.count - place, size = sizeof(struct object *);
    if (!object->surface) {
        ARRAY_PUSH(world->surfaces, object);
        memmove(&world->surfaces.items[place + 1], &world->surfaces.items[place], after * size);
        world->surfaces.items[place] = object;
    } else if (!surface) {
        memmove(&world->surfaces.items[place], &world->surfaces.items[place + 1],
                (after - 1) * size);
        world->surfaces.count--;
    }
    ledger_refund(world->ledger, surface_bytes(object->surface));
    surface_destroy(object->surface);
    object->surface = surface ? surface_copy(surface) : NULL;
    ledger_charge(world->ledger, surface_bytes(object->surface));
    history_prune(world);
}
