#include "world/internal.h"

#include <assert.h>

#include "world/annotation.h"
#include "world/palette.h"
#include "world/revision.h"

enum { CHUNK_RECORDS = 128, ROSTER_SLACK = 1024 };

const struct sun world_default_sun = {{-2.0 / 7, 3.0 / 7, -6.0 / 7}, {2.2f, 2.2f, 2.2f}};
const float world_default_ambient = 0.35f;

// What an object takes outside the arena, its lines in the roster included.
static size_t heap_bytes(const char *name, const char *label)
{
    return sizeof(struct object) + 128 + 3 * strlen(name) + (label ? strlen(label) : 0);
}

static void start_afresh(struct world *world)
{
    float ambient = world_default_ambient;
    world->environment = (struct environment){
        .ambient = {ambient, ambient, ambient}, .sun_count = 1, .suns = {world_default_sun}};
    world->roster = roster_create();
    world->last_id = 0;
    world->annotating = true;
}

struct world *world_create(struct store *store, struct store_scope *scope, struct ledger *ledger)
{
    struct world world = {
        .store = store,
        .scope = scope,
        .ledger = ledger,
        .records.params = {store, ledger, sizeof(struct record), CHUNK_RECORDS, true},
        .proxies.params = {store, ledger, sizeof(struct proxy), ANNOTATION_DEFAULT_BATCH, false},
    };
    start_afresh(&world);
    return memory_copy(&world, sizeof world);
}

void world_advance(struct world *world)
{
    // Letting go first spares the copy of every chunk that no capture still needs.
    revision_release(world->current);
    world->current = NULL;
    world->revision++;
}

static void use_body(struct world *world, const struct body *body, int change)
{
    if (body->shape == SHAPE_NONE) {
        store_use(world->store, world->scope, body->asset, change);
    }
}

static bool check_meshes(size_t meshes, struct error *err)
{
    return meshes <= LIMIT_WORLD_MESHES ||
           error_fail(err, ERROR_LIMIT_EXCEEDED, "the world would have %zu meshes; the limit is %d",
                      meshes, LIMIT_WORLD_MESHES);
}

bool world_admit(struct world *world, size_t bytes, struct error *err)
{
    return store_make_room(world->store, world->ledger, bytes, err);
}

bool world_admit_body(struct world *world, const struct body *body, size_t bytes, struct error *err)
{
    use_body(world, body, 1);
    bytes += table_cost(&world->records.params, 1) + proxies_cost(world, body_meshes(body));
    if (!check_meshes(world->meshes + body_meshes(body), err) || !world_admit(world, bytes, err)) {
        use_body(world, body, -1);
        return false;
    }
    return true;
}

uint32_t world_take_slot(struct world *world, const struct body *body)
{
    uint32_t slot = world->free_slots.count > 0 ? world->free_slots.items[--world->free_slots.count]
                                                : table_append(&world->records);
    table_set_model(&world->records, slot, body->asset);
    world->meshes += body_meshes(body);
    return slot;
}

void world_give_slot(struct world *world, uint32_t slot, const struct body *body)
{
    world->meshes -= body_meshes(body);
    table_set_model(&world->records, slot, NULL);
    ARRAY_PUSH(world->free_slots, slot);
    use_body(world, body, -1);
}

void world_publish(struct world *world, const struct object *object)
{
    object_describe(object, &object->body, table_write(&world->records, object->slot));
    const struct stand_in *stand_in = object->stand_in;
    if (stand_in) {
        object_describe(object, &stand_in->body, table_write(&world->records, stand_in->slot));
    }
}

static struct object *add_object(struct world *world, const struct object_spec *spec)
{
    struct object *object = memory_zeroed(1, sizeof *object);
    object->name = memory_copy_text(spec->name);
    object->label = memory_copy_text(spec->label);
    object->id = ++world->last_id;
    object->body = spec->body;
    object->look = spec->look;
    object->slot = world_take_slot(world, &object->body);
    object->annotation = world->annotating ? palette_color_of_id(object->id) : ANNOTATION_NONE;
    HASH_ADD_KEYPTR(hh, world->objects, object->name, strlen(object->name), object);
    ledger_charge(world->ledger, heap_bytes(object->name, object->label));
    roster_add(world->roster, object->name, object->id);
    proxies_sync(world, object);
    return object;
}

static void drop_object(struct world *world, struct object *object)
{
    assert(world->objects);
    annotation_forget_object(world, object);
    world_give_slot(world, object->slot, &object->body);
    ledger_refund(world->ledger, heap_bytes(object->name, object->label));
    HASH_DEL(world->objects, object);
    free(object->name);
    free(object->label);
    free(object);
}

static void clear(struct world *world)
{
    world_advance(world);
    while (world->objects) {
        drop_object(world, world->objects);
    }
    cameras_clear(world);
    table_clear(&world->records);
    proxies_rebuild(world, world->proxies.params.chunk_rows);
    world->free_slots.count = 0;
    roster_release(world->roster);
}

void world_destroy(struct world *world)
{
    clear(world);
    free(world->free_slots.items);
    free(world);
}

static void apply_settings(struct world *world, const struct scene *scene)
{
    struct environment *own = &world->environment;
    const struct environment *given = &scene->environment;
    if (scene->has_background) {
        memcpy(own->background, given->background, sizeof own->background);
    }
    if (scene->has_lights) {
        memcpy(own->ambient, given->ambient, sizeof own->ambient);
        memcpy(own->suns, given->suns, sizeof own->suns);
        own->sun_count = given->sun_count;
    }
    if (scene->has_cameras) {
        cameras_clear(world);
        ARRAY_EACH (scene->cameras, camera) {
            cameras_put(world, camera);
        }
    }
}

bool world_configure(struct world *world, const struct scene *scene, struct error *err)
{
    if (!world_admit(world, cameras_cost(scene->cameras.count), err)) {
        return false;
    }
    world_advance(world);
    apply_settings(world, scene);
    return true;
}

// The old contents count until the new ones are in, as captures may still hold them.
bool world_load(struct world *world, const struct scene *scene, struct error *err)
{
    size_t meshes = 0, bytes = cameras_cost(scene->cameras.count);
    ARRAY_EACH (scene->objects, spec) {
        use_body(world, &spec->body, 1);
        meshes += body_meshes(&spec->body);
        bytes += heap_bytes(spec->name, spec->label);
    }
    bytes += table_cost(&world->records.params, scene->objects.count) + proxies_cost(world, meshes);
    // An empty scene must always load, since it is how memory is freed.
    if (!check_meshes(meshes, err) || (bytes > 0 && !world_admit(world, bytes, err))) {
        ARRAY_EACH (scene->objects, spec) {
            use_body(world, &spec->body, -1);
        }
        return false;
    }
    clear(world);
    start_afresh(world);
    apply_settings(world, scene);
    ARRAY_EACH (scene->objects, spec) {
        add_object(world, spec);
    }
    return true;
}

struct object *world_find(const struct world *world, const char *name, struct error *err)
{
    struct object *object;
    HASH_FIND_STR(world->objects, name, object);
    if (!object && err) {
        error_set(err, ERROR_NOT_FOUND, "the world has no object '%s'", name);
    }
    return object;
}

struct object *world_spawn(struct world *world, const struct object_spec *spec, struct error *err)
{
    if (world_find(world, spec->name, NULL)) {
        error_set(err, ERROR_NAME_TAKEN, "object '%s' exists; remove it or pick another name",
                  spec->name);
    } else if (HASH_COUNT(world->objects) >= LIMIT_OBJECTS) {
        error_set(err, ERROR_LIMIT_EXCEEDED, "a world holds at most %d objects", LIMIT_OBJECTS);
    } else if (world->last_id == UINT32_MAX) {
        error_set(err, ERROR_LIMIT_EXCEEDED,
                  "all ids have been used; load a scene to start afresh");
    } else if (world_admit_body(world, &spec->body, heap_bytes(spec->name, spec->label), err)) {
        world_advance(world);
        return add_object(world, spec);
    }
    return NULL;
}

bool world_update(struct world *world, const struct object_spec *changes, size_t count,
                  struct error *err)
{
    size_t bytes = MIN(count, world->records.chunks.count) * CHUNK_RECORDS * sizeof(struct record);
    for (const struct object_spec *change = changes; change < changes + count; change++) {
        const struct object *object = world_find(world, change->name, err);
        if (!object) {
            return false;
        }
        if (!object_check_size(object->body.shape, change, err)) {
            error_prefix(err, "object '%s'", change->name);
            return false;
        }
        bytes += change->label ? strlen(change->label) : 0;
    }
    if (!world_admit(world, bytes, err)) {
        return false;
    }
    world_advance(world);
    for (const struct object_spec *change = changes; change < changes + count; change++) {
        struct object *object = world_find(world, change->name, NULL);
        object_change(object, change);
        if (change->given & FIELD_LABEL) {
            ledger_refund(world->ledger, heap_bytes(object->name, object->label));
            free(object->label);
            object->label = memory_copy_text(change->label);
            ledger_charge(world->ledger, heap_bytes(object->name, object->label));
        }
        world_publish(world, object);
    }
    return true;
}

static void shorten_roster(struct world *world)
{
    if (world->roster->lines > 2 * HASH_COUNT(world->objects) + ROSTER_SLACK) {
        roster_release(world->roster);
        world->roster = roster_create();
        for (const struct object *object = world->objects; object; object = object->hh.next) {
            roster_add(world->roster, object->name, object->id);
        }
    }
}

bool world_remove(struct world *world, const char *const *names, size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (!world_find(world, names[i], err)) {
            return false;
        }
    }
    world_advance(world);
    for (size_t i = 0; i < count; i++) {
        struct object *object = world_find(world, names[i], NULL);
        if (object) { // Unless it was named twice.
            roster_add(world->roster, names[i], 0);
            drop_object(world, object);
        }
    }
    shorten_roster(world);
    proxies_tidy(world);
    return true;
}

size_t world_bytes(const struct world *world)
{
    size_t bytes = cameras_cost(HASH_COUNT(world->cameras)) + table_bytes(&world->records) +
                   table_bytes(&world->proxies);
    for (const struct object *object = world->objects; object; object = object->hh.next) {
        bytes += heap_bytes(object->name, object->label);
    }
    return bytes;
}
