#include "daemon/world/internal.h"

#include <assert.h>

#include "common/scene/palette.h"
#include "daemon/world/annotation.h"
#include "daemon/world/outdoors/generation.h"
#include "daemon/world/outdoors/refresh.h"
#include "daemon/world/outdoors/scatter.h"
#include "daemon/world/outdoors/terrain.h"
#include "daemon/world/robot.h"

enum { CHUNK_RECORDS = 128, CHUNK_KEYPOINTS = 128, CHUNK_JOINTS = 32, NAME_TABLE_SLACK = 1024 };

void object_spec_finish(struct object_spec *spec)
{
    free(spec->keypoints);
    free(spec->keypoint_links);
    free(spec->joints.items);
    portal_destroy(spec->portal);
    scatter_destroy(spec->scatter);
    free(spec->saved ? spec->saved->part_annotations.items : NULL);
    free(spec->saved);
    free(spec->terrain ? spec->terrain->built : NULL);
    free(spec->terrain);
}

static void start_afresh(struct world *world)
{
    world->name_table = name_table_create();
    world->last_id = 0;
    world->edit_revision = 0;
    world->loads++;
    world->annotating = true;
}

struct world *world_create(struct store *store, struct store_scope *scope, struct ledger *ledger,
                           struct world_host host)
{
    struct world world = {
        .host = host,
        .journal.capacity = JOURNAL_CAPACITY,
        .store = store,
        .scope = scope,
        .ledger = ledger,
        .records.params = {store, ledger, sizeof(struct record), CHUNK_RECORDS, RECORD_ASSETS},
        .proxies.params = {store, ledger, sizeof(struct proxy), ANNOTATION_DEFAULT_BATCH, 0},
        .keypoints.params = {store, ledger, sizeof(struct keypoint), CHUNK_KEYPOINTS, 0},
        .joints.params = {store, ledger, sizeof(struct joint_row), CHUNK_JOINTS, 0},
        .skinned_proxies = true,
    };
    settings_reset(&world);
    start_afresh(&world);
    struct world *made = memory_copy(&world, sizeof world);
    made->listener = (struct listener){.generate = scatter_regenerate, .context = made};
    return made;
}

// What objects add to a world.
struct demand {
    size_t records, meshes, particles, keypoints, joints, lights, terrains, scatters, bytes;
    uint64_t ids; // That the objects take, of any kind.
    struct portal_tally portals;
};

static void add_demand(struct demand *demand, const struct object_spec *spec)
{
    const struct asset *groom = spec->groom.asset;
    demand->records += (groom ? 2 : 1) + (spec->terrain ? LIMIT_TERRAIN_LAYERS : 0);
    demand->terrains += spec->terrain != NULL;
    demand->scatters += spec->scatter != NULL;
    demand->ids += 1 + (spec->scatter ? (uint64_t)spec->scatter->reserved : 0);
    demand->bytes += spec->terrain   ? terrain_cost(spec->terrain)
                     : spec->scatter ? spec->scatter->bytes
                                     : 0;
    demand->meshes += body_meshes(&spec->body) + (groom ? groom->model->parts.count : 0);
    demand->particles += spec->body.particles.emitter.count;
    demand->lights += own_lights_count(&spec->body, spec->own_lights);
    demand->keypoints += spec->keypoint_count;
    demand->joints += robot_rows(spec->body.model.asset->model);
    demand->bytes += world_heap_bytes(spec->name, spec->label) + labels_cost(spec->label) +
                     portal_bytes(spec->portal) + robot_bytes(spec->body.model.asset->model);
    portals_count(&demand->portals, spec->portal, 1);
    if (spec->saved) {
        demand->bytes += saved_cost(spec->saved);
        demand->records += spec->saved->has_stand_in;
        demand->meshes += spec->saved->has_stand_in ? body_meshes(&spec->saved->stand_in) : 0;
    }
}

static bool admit_outdoors(const struct world *world, struct demand added, bool replaces,
                           struct error *err)
{
    if (added.terrains + (replaces ? 0 : world->terrains.count) > LIMIT_TERRAINS ||
        added.scatters + (replaces ? 0 : world->scatters.count) > LIMIT_SCATTERS) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED,
                          "a world holds at most %d terrains and %d scatters", LIMIT_TERRAINS,
                          LIMIT_SCATTERS);
    }
    return added.ids + (replaces ? 0 : world->last_id) <= UINT32_MAX ||
           error_fail(err, ERROR_LIMIT_EXCEEDED,
                      replaces ? "the scene needs more ids than 32 bits hold"
                               : "too few ids are left; load a scene to start afresh");
}

// Checks all limits but that on memory, and adds what is needed of that to `bytes`. `replaces` if
// what the world holds now is about to go.
static bool fit_demand(const struct world *world, struct demand demand, bool replaces,
                       size_t *bytes, struct error *err)
{
    size_t meshes = demand.meshes + (replaces ? 0 : world->meshes);
    size_t particles = demand.particles + (replaces ? 0 : world->particles);
    if (meshes > LIMIT_WORLD_MESHES || particles > LIMIT_WORLD_PARTICLES) {
        return error_fail(
            err, ERROR_LIMIT_EXCEEDED,
            "the world would have %zu meshes and %zu particles; the limits are %d and %d", meshes,
            particles, LIMIT_WORLD_MESHES, LIMIT_WORLD_PARTICLES);
    }
    *bytes += demand.bytes + table_cost(&world->records.params, demand.records) +
              table_cost(&world->keypoints.params, demand.keypoints) +
              table_cost(&world->joints.params, demand.joints) + proxies_cost(world, demand.meshes);
    return admit_outdoors(world, demand, replaces, err);
}

static bool admit_demand(struct world *world, struct demand demand, bool replaces,
                         struct error *err)
{
    size_t bytes = 0;
    // An empty scene must always load, since it is how memory is freed.
    return fit_demand(world, demand, replaces, &bytes, err) &&
           (bytes == 0 || world_admit(world, bytes, err));
}

bool world_admit_body(struct world *world, const struct body *body, size_t bytes, struct error *err)
{
    world_use(world, body->model.asset, 1);
    if (!admit_demand(world,
                      (struct demand){.records = 1, .meshes = body_meshes(body), .bytes = bytes},
                      false, err)) {
        world_use(world, body->model.asset, -1);
        return false;
    }
    return true;
}

static struct object *add_object(struct world *world, const struct object_spec *spec)
{
    struct object *object = memory_zeroed(1, sizeof *object);
    object->name = memory_copy_text(spec->name);
    object->label = memory_copy_text(spec->label);
    object->id = world->last_id = spec->saved ? spec->saved->id : world->last_id + 1;
    object->label_place = settings_place_label(world, spec->label);
    object->body = spec->body;
    object->look = spec->look;
    object->own_lights = spec->own_lights;
    if (object->own_lights > 0) {
        ARRAY_PUSH(world->lit, object);
    }
    object->slot = world_take_slot(world, object->body.model.asset);
    table_set_model(&world->records, object->slot, RECORD_TEXTURE, object->look.texture.asset);
    keypoints_set(world, object, spec->keypoints, spec->keypoint_count);
    object->groom = spec->groom.asset;
    if (object->groom) {
        struct record placed;
        body_place(&object->body, &placed);
        object->groom_stretch = placed.stretch;
        object->groom_slot = world_take_slot(world, object->groom);
    }
    if (model_is_robot(object->body.model.asset->model)) {
        robot_add(world, object, spec);
    }
    world->particles += object->body.particles.emitter.count;
    object->annotation = world->annotating ? palette_color_of_id(object->id) : ANNOTATION_NONE;
    HASH_ADD_KEYPTR(hh, world->objects, object->name, strlen(object->name), object);
    ledger_charge(world->ledger, world_heap_bytes(object->name, object->label));
    portals_set(world, object, spec->portal);
    if (spec->terrain) {
        terrain_add(world, object, spec->terrain);
    } else if (spec->scatter) {
        scatter_add(world, object, spec);
    }
    if (spec->saved) {
        saved_restore(world, object, spec->saved);
    }
    name_table_add(world->name_table, object->name, object->id);
    proxies_sync(world, object);
    return object;
}

static void drop_object(struct world *world, struct object *object)
{
    assert(world->objects);
    annotation_forget_object(world, object);
    keypoints_set(world, object, NULL, 0);
    portals_set(world, object, NULL);
    ARRAY_REMOVE(world->lit, object);
    if (object->robot) {
        robot_drop(world, object);
    }
    if (object->terrain) {
        terrain_drop(world, object);
    } else if (object->scatter) {
        scatter_drop(world, object);
    }
    world_set_texture(world, object, NULL);
    world_give_slot(world, object->slot, object->body.model.asset);
    if (object->groom) {
        world_give_slot(world, object->groom_slot, object->groom);
    }
    world->particles -= object->body.particles.emitter.count;
    ledger_refund(world->ledger, world_heap_bytes(object->name, object->label));
    HASH_DEL(world->objects, object);
    free(object->name);
    free(object->label);
    free(object);
}

static void clear(struct world *world)
{
    world_touch(world);
    journal_add(&world->journal,
                (struct journal_entry){.revision = ++world->revision,
                                       .box = box_everywhere,
                                       .changed = CHANGED_HEIGHT | CHANGED_PAINT | CHANGED_OBJECTS,
                                       .cause = CAUSE_LOAD});
    while (world->objects) {
        drop_object(world, world->objects);
    }
    settings_reset(world);
    table_clear(&world->records);
    proxies_rebuild(world, world->proxies.params.chunk_rows);
    table_clear(&world->keypoints);
    table_clear(&world->joints);
    name_table_release(world->name_table);
}

void world_destroy(struct world *world)
{
    clear(world);
    labels_release(world->labels);
    generation_release(world->generation);
    refresh_set_capacity(world, 1, NULL);
    free(world->journal.ring.items);
    free(world->listener.subscribers.items);
    free(world->terrains.items);
    free(world->scatters.items);
    free(world->portals.items);
    free(world->lit.items);
    free(world->history.items);
    free(world);
}

// The old contents count until the new ones are in, as captures may still hold them.
bool world_load(struct world *world, const struct scene *scene, struct error *err)
{
    struct demand demand = {.bytes = settings_cost(scene)};
    settings_use(world, scene, 1);
    ARRAY_EACH (scene->objects, spec) {
        world_use_spec(world, spec, 1);
        add_demand(&demand, spec);
    }
    if (scene->has_saved && scene->saved.proxy_mode) {
        struct table_params proxies = world->proxies.params;
        proxies.chunk_rows = scene->saved.batch_size;
        demand.bytes += table_cost(&proxies, demand.meshes);
    }
    if (!portals_admit(world, demand.portals, scene, err) ||
        !own_lights_admit(world, demand.lights, scene, true, err) ||
        !admit_demand(world, demand, true, err)) {
        settings_use(world, scene, -1);
        ARRAY_EACH (scene->objects, spec) {
            world_use_spec(world, spec, -1);
        }
        return false;
    }
    clear(world);
    start_afresh(world);
    settings_apply(world, scene);
    if (scene->has_saved) {
        world->annotating = scene->saved.annotating;
        world->proxy_mode = scene->saved.proxy_mode;
        world->skinned_proxies = scene->saved.skinned;
        proxies_rebuild(world, scene->saved.batch_size);
    }
    ARRAY_EACH (scene->objects, spec) {
        add_object(world, spec);
    }
    world->last_id = MAX(world->last_id, scene->saved.last_id);
    return true;
}

static bool check_new_name(const struct world *world, const char *name, size_t others,
                           struct error *err)
{
    if (world_find(world, name, NULL)) {
        return error_fail(err, ERROR_NAME_TAKEN,
                          "object '%s' exists; remove it or pick another name", name);
    }
    return HASH_COUNT(world->objects) + others < LIMIT_OBJECTS ||
           error_fail(err, ERROR_LIMIT_EXCEEDED, "a world holds at most %d objects", LIMIT_OBJECTS);
}

struct object *world_spawn(struct world *world, const struct object_spec *spec, struct error *err)
{
    if (!check_new_name(world, spec->name, 0, err)) {
        return NULL;
    }
    struct demand demand = {0};
    add_demand(&demand, spec);
    world_use_spec(world, spec, 1);
    if ((spec->portal && !portals_admit(world, demand.portals, NULL, err)) ||
        !own_lights_admit(world, demand.lights, NULL, false, err) ||
        !admit_demand(world, demand, false, err)) {
        world_use_spec(world, spec, -1);
        return NULL;
    }
    struct journal_entry *entry = world_advance(world);
    struct object *object = add_object(world, spec);
    entry->box = world_reach_of(object);
    return object;
}

static struct object_spec spec_of(const struct world *world, const struct blank *blank)
{
    return (struct object_spec){
        .name = blank->name,
        .label = blank->label,
        .body = {.shape = SHAPE_BOX,
                 .model.asset = world->store->shapes[SHAPE_BOX],
                 .size = {1, 1, 1},
                 .up_axis = -1,
                 .pose = affine_identity,
                 .scale = {1, 1, 1}},
        .look = {.override = override_none,
                 .playback = {.clip = POSE_REST, .speed = 1, .loop = true}}};
}

bool world_fit_blanks(const struct world *world, const struct blank *blanks, size_t count,
                      size_t *bytes, struct error *err)
{
    struct demand demand = {0};
    for (size_t i = 0; i < count; i++) {
        if (!check_new_name(world, blanks[i].name, i, err)) {
            return false;
        }
        struct object_spec spec = spec_of(world, &blanks[i]);
        add_demand(&demand, &spec);
    }
    return count == 0 || fit_demand(world, demand, false, bytes, err);
}

void world_add_blank(struct world *world, const struct blank *blank)
{
    struct object_spec spec = spec_of(world, blank);
    add_object(world, &spec);
}

static void shorten_name_table(struct world *world)
{
    if (world->name_table->lines > 2 * HASH_COUNT(world->objects) + NAME_TABLE_SLACK) {
        name_table_release(world->name_table);
        world->name_table = name_table_create();
        for (const struct object *object = world->objects; object; object = object->hh.next) {
            name_table_add(world->name_table, object->name, object->id);
        }
    }
}

static void remove_object(struct world *world, struct object *object, struct journal_entry *entry)
{
    entry->box = box_union(entry->box, world_reach_of(object));
    name_table_add(world->name_table, object->name, 0);
    drop_object(world, object);
}

bool world_remove(struct world *world, const char *const *names, size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (!world_find(world, names[i], err)) {
            return false;
        }
    }
    struct journal_entry *entry = world_advance(world);
    entry->box = box_empty;
    for (size_t i = 0; i < count; i++) {
        struct object *object = world_find(world, names[i], NULL);
        for (size_t k = object && object->terrain ? world->scatters.count : 0; k > 0; k--) {
            if (world->scatters.items[k - 1]->scatter->on == object) {
                remove_object(world, world->scatters.items[k - 1], entry);
            }
        }
        if (object) { // Unless it was named twice, or has gone with its terrain.
            remove_object(world, object, entry);
        }
    }
    shorten_name_table(world);
    proxies_tidy(world);
    return true;
}
