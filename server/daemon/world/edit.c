// What every edit of a world goes through: its revision, its memory, and its objects' records.
#include "daemon/world/internal.h"

#include "daemon/world/outdoors/terrain.h"
#include "daemon/world/revisions/revision.h"

struct object *world_find(const struct world *world, const char *name, struct error *err)
{
    struct object *object;
    HASH_FIND_STR(world->objects, name, object);
    if (!object && err) {
        error_set(err, ERROR_NOT_FOUND, "the world has no object '%s'", name);
    }
    return object;
}

struct object *world_find_after(const struct world *world, const struct object *last,
                                const char *name, struct error *err)
{
    struct object *next = last ? last->hh.next : NULL;
    return next && strcmp(next->name, name) == 0 ? next : world_find(world, name, err);
}

void world_touch(struct world *world)
{
    // Letting go first spares the copy of every chunk that no capture still needs.
    revision_release(world->current);
    world->current = NULL;
}

struct journal_entry *world_advance(struct world *world)
{
    world_touch(world);
    if (world->scatters.count > 0) {
        world->host.wake(world->host.context);
    }
    return journal_add(&world->journal, (struct journal_entry){.revision = ++world->revision,
                                                               .box = box_everywhere,
                                                               .changed = CHANGED_OBJECTS});
}

void world_note_streaming(struct world *world, uint64_t tiles, struct box box)
{
    world->tiles_streamed += tiles;
    journal_add(&world->journal, (struct journal_entry){.revision = world->revision,
                                                        .box = box,
                                                        .changed = CHANGED_RESIDENCY,
                                                        .cause = CAUSE_STREAMING});
    world->host.wake(world->host.context);
}

struct box world_reach_of(const struct object *object)
{
    const struct motion *motion = &object->look.motion;
    bool moves = object->look.playback.clip != POSE_REST ||
                 object->body.model.asset->model->skins.count > 0 ||
                 object->body.particles.emitter.count > 0 ||
                 vec3_length(vec3_from_floats(motion->velocity)) +
                         vec3_length(vec3_from_floats(motion->spin)) >
                     0;
    return moves || object->groom || object->stand_in || object->own_lights > 0
               ? box_everywhere
               : object_bounds(object);
}

size_t world_heap_bytes(const char *name, const char *label)
{
    return sizeof(struct object) + 128 + 3 * strlen(name) + (label ? strlen(label) : 0);
}

bool world_admit(struct world *world, size_t bytes, struct error *err)
{
    return store_make_room(world->store, world->ledger, bytes, err);
}

void world_use(struct world *world, struct asset *asset, int change)
{
    if (asset && !asset->built_in) {
        store_use(world->store, world->scope, asset, change);
    }
}

void world_use_spec(struct world *world, const struct object_spec *spec, int change)
{
    world_use(world, spec->body.model.asset, change);
    world_use(world, spec->look.texture.asset, change);
    world_use(world, spec->groom.asset, change);
    world_use(world, spec->saved ? spec->saved->stand_in.model.asset : NULL, change);
    for (int i = 0; spec->terrain && i < spec->terrain->layer_count; i++) {
        world_use(world, spec->terrain->layers[i].texture.asset, change);
    }
}

uint32_t world_take_slot(struct world *world, struct asset *model)
{
    uint32_t slot = table_take(&world->records);
    table_set_model(&world->records, slot, RECORD_MODEL, model);
    world->meshes += model->model->parts.count;
    return slot;
}

void world_give_slot(struct world *world, uint32_t slot, struct asset *model)
{
    world->meshes -= model->model->parts.count;
    table_set_model(&world->records, slot, RECORD_MODEL, NULL);
    ARRAY_PUSH(world->records.free_rows, slot);
    world_use(world, model, -1);
}

void world_set_texture(struct world *world, struct object *object, struct asset *texture)
{
    table_set_model(&world->records, object->slot, RECORD_TEXTURE, texture);
    world_use(world, object->look.texture.asset, -1);
    object->look.texture.asset = texture;
}

uint32_t settings_place_label(struct world *world, const char *label)
{
    size_t before = world->labels->bytes;
    uint32_t place = labels_place(world->labels, label);
    ledger_charge(world->ledger, world->labels->bytes - before);
    return place;
}

static void publish_layers(struct world *world, const struct object *object)
{
    const struct terrain *terrain = object->terrain;
    for (const struct terrain_layer *layer = terrain->layers;
         layer < terrain->layers + terrain->layer_count; layer++) {
        bool own_look = layer->texture.asset || layer->override.color[0] >= 0;
        table_set_model(&world->records, layer->slot, RECORD_TEXTURE,
                        own_look ? layer->texture.asset : object->look.texture.asset);
        struct record *record = table_write(&world->records, layer->slot);
        struct material_override *override = &record->override;
        object_describe(object, ASPECT_BODY, record);
        record->flags = (record->flags & ~(uint32_t)RECORD_PROXIED) |
                        (object->look.sides == SIDES_TWO ? 0 : RECORD_ONE_SIDED);
        record->label = layer->label[0] ? settings_place_label(world, layer->label) : record->label;
        override->roughness =
            layer->override.roughness >= 0 ? layer->override.roughness : override->roughness;
        if (own_look) {
            memcpy(override->color, layer->override.color, sizeof override->color);
        }
        for (int axis = 0; axis < 2; axis++) { // Texture coordinates are in metres.
            override->repeat[axis] =
                (float)(own_look ? 1 / layer->texture_size
                                 : override->repeat[axis] / terrain->size[axis]);
        }
    }
}

void world_publish(struct world *world, const struct object *object)
{
    struct table *records = &world->records;
    object_describe(object, ASPECT_BODY, table_write(records, object->slot));
    if (object->stand_in) {
        object_describe(object, ASPECT_STAND_IN, table_write(records, object->stand_in->slot));
    }
    if (object->groom) {
        object_describe(object, ASPECT_GROOM, table_write(records, object->groom_slot));
    }
    if (object->terrain) {
        publish_layers(world, object);
    }
}

void keypoints_set(struct world *world, struct object *object, const struct keypoint *keypoints,
                   uint32_t count)
{
    for (uint32_t i = 0; i < object->keypoint_count; i++) {
        struct keypoint *row = table_write(&world->keypoints, object->keypoint_rows[i]);
        row->id = 0;
        ARRAY_PUSH(world->keypoints.free_rows, object->keypoint_rows[i]);
    }
    free(object->keypoint_rows);
    object->keypoint_rows = count > 0 ? memory_resize(NULL, count, sizeof(uint32_t)) : NULL;
    object->keypoint_count = count;
    for (uint32_t i = 0; i < count; i++) {
        object->keypoint_rows[i] = table_take(&world->keypoints);
        struct keypoint *row = table_write(&world->keypoints, object->keypoint_rows[i]);
        *row = keypoints[i];
        row->id = object->id;
        row->slot = object->slot;
        row->order = i;
    }
}
