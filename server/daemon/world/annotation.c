#include "daemon/world/annotation.h"

#include "common/scene/palette.h"
#include "daemon/world/internal.h"

uint32_t annotation_meshes(const struct world *world, const struct object *object)
{
    return body_meshes(world->proxy_mode && object->stand_in ? &object->stand_in->body
                                                             : &object->body);
}

struct mesh_range annotation_piece(const struct object *object, uint32_t piece)
{
    const struct model *model = object->body.model.asset->model;
    struct mesh_range range = {model_is_robot(model) ? 0 : piece, !model_is_robot(model)};
    for (uint32_t part = 0; model_is_robot(model) && part < model->parts.count; part++) {
        range.first += model_piece_of(model, part) < piece;
        range.count += model_piece_of(model, part) == piece;
    }
    return range;
}

uint32_t annotation_of_part(const struct object *object, uint32_t part)
{
    const uint32_t *own = object->part_annotations;
    return own && own[part] != ANNOTATION_NONE ? own[part] : object->annotation;
}

// In proxy mode every mesh of an annotated object has a proxy. An object's proxies lie side by
// side in the table, whose chunks are the batches.
size_t proxies_cost(const struct world *world, size_t meshes)
{
    return world->proxy_mode ? table_cost(&world->proxies.params, meshes) : 0;
}

static void proxies_drop(struct world *world, struct object *object)
{
    for (uint32_t i = 0; i < object->proxy_count; i++) {
        struct proxy *proxy = table_write(&world->proxies, object->first_proxy + i);
        proxy->slot = PROXY_UNUSED;
    }
    world->unused_proxies += object->proxy_count;
    object->proxy_count = 0;
}

void proxies_sync(struct world *world, struct object *object)
{
    bool annotated =
        object->annotation != ANNOTATION_NONE || (object->part_annotations && !object->stand_in);
    uint32_t wanted = world->proxy_mode && annotated ? annotation_meshes(world, object) : 0;
    if (wanted != object->proxy_count) {
        proxies_drop(world, object);
        object->first_proxy = world->proxies.count;
        for (; object->proxy_count < wanted; object->proxy_count++) {
            table_append(&world->proxies);
        }
    }
    for (uint32_t part = 0; part < wanted; part++) {
        uint32_t color = object->stand_in ? object->annotation : annotation_of_part(object, part);
        struct proxy *proxy = table_write(&world->proxies, object->first_proxy + part);
        *proxy = (struct proxy){object->stand_in ? object->stand_in->slot : object->slot, part,
                                color == ANNOTATION_NONE ? 0 : color};
    }
    world_publish(world, object);
}

void proxies_rebuild(struct world *world, uint32_t batch_size)
{
    table_clear(&world->proxies);
    world->proxies.params.chunk_rows = batch_size;
    world->unused_proxies = 0;
    for (struct object *object = world->objects; object; object = object->hh.next) {
        object->proxy_count = 0;
        proxies_sync(world, object);
    }
}

void proxies_tidy(struct world *world)
{
    // A rebuild visits every object, so it waits for as many unused rows as there are objects.
    if (world->unused_proxies > world->proxies.count / 2 &&
        world->unused_proxies >= HASH_COUNT(world->objects)) {
        proxies_rebuild(world, world->proxies.params.chunk_rows);
    }
}

static size_t part_bytes(const struct object *object)
{
    return body_meshes(&object->body) * sizeof *object->part_annotations;
}

static void forget_parts(struct world *world, struct object *object)
{
    if (object->part_annotations) {
        ledger_refund(world->ledger, part_bytes(object));
        free(object->part_annotations);
        object->part_annotations = NULL;
    }
}

static void forget_stand_in(struct world *world, struct object *object)
{
    if (object->stand_in) {
        world_give_slot(world, object->stand_in->slot, object->stand_in->body.model.asset);
        ledger_refund(world->ledger, sizeof *object->stand_in);
        free(object->stand_in);
        object->stand_in = NULL;
    }
}

static void add_stand_in(struct world *world, struct object *object, const struct body *body)
{
    if (body) {
        struct stand_in stand_in = {*body, world_take_slot(world, body->model.asset)};
        object->stand_in = memory_copy(&stand_in, sizeof stand_in);
        ledger_charge(world->ledger, sizeof stand_in);
    }
}

void annotation_restore(struct world *world, struct object *object, const uint32_t *part_colors,
                        const struct body *stand_in)
{
    if (part_colors) {
        object->part_annotations = memory_copy(part_colors, part_bytes(object));
        ledger_charge(world->ledger, part_bytes(object));
    }
    add_stand_in(world, object, stand_in);
}

void annotation_forget_object(struct world *world, struct object *object)
{
    proxies_drop(world, object);
    forget_parts(world, object);
    forget_stand_in(world, object);
}

bool annotation_set_mode(struct world *world, bool proxy_mode, uint32_t batch_size, bool skinned,
                         struct error *err)
{
    struct table_params params = world->proxies.params;
    params.chunk_rows = batch_size;
    if (proxy_mode && !world_admit(world, table_cost(&params, world->meshes), err)) {
        return false;
    }
    world_advance(world);
    world->proxy_mode = proxy_mode;
    world->skinned_proxies = skinned;
    proxies_rebuild(world, batch_size);
    return true;
}

bool annotation_annotate(struct world *world, struct error *err)
{
    if (!world_admit(world, proxies_cost(world, world->meshes), err)) {
        return false;
    }
    world_advance(world);
    world->annotating = true;
    for (struct object *object = world->objects; object; object = object->hh.next) {
        if (object->annotation == ANNOTATION_NONE) {
            object->annotation = palette_color_of_id(object->id);
            proxies_sync(world, object);
        }
    }
    return true;
}

void annotation_deannotate(struct world *world)
{
    world_advance(world);
    world->annotating = false;
    for (struct object *object = world->objects; object; object = object->hh.next) {
        object->annotation = ANNOTATION_NONE;
        forget_parts(world, object);
    }
    proxies_rebuild(world, world->proxies.params.chunk_rows);
}

bool annotation_set_color(struct world *world, struct object *object, uint32_t color,
                          struct error *err)
{
    if (!world_admit(world, proxies_cost(world, annotation_meshes(world, object)), err)) {
        return false;
    }
    world_advance(world);
    object->annotation = color;
    forget_parts(world, object);
    proxies_sync(world, object);
    return true;
}

static bool need_proxy_mode(const struct world *world, const char *what, struct error *err)
{
    return world->proxy_mode ||
           error_fail(err, ERROR_WRONG_MODE, "%s needs the annotation mode 'proxy'", what);
}

bool annotation_set_part_color(struct world *world, struct object *object, uint32_t piece,
                               uint32_t color, struct error *err)
{
    if (!need_proxy_mode(world, "colouring one mesh", err)) {
        return false;
    }
    if (object->terrain || object->scatter) {
        return error_fail(err, ERROR_INVALID_ARGUMENT,
                          "a terrain or a scatter is coloured as a whole, not by part");
    }
    if (object->stand_in) {
        return error_fail(err, ERROR_INVALID_ARGUMENT,
                          "a stand-in is drawn in place of the meshes of '%s'; remove it first",
                          object->name);
    }
    size_t bytes = part_bytes(object);
    if (!world_admit(world, bytes + proxies_cost(world, body_meshes(&object->body)), err)) {
        return false;
    }
    world_advance(world);
    if (!object->part_annotations) {
        object->part_annotations = memset(memory_resize(NULL, bytes, 1), 0xff, bytes);
        ledger_charge(world->ledger, bytes);
    }
    struct mesh_range meshes = annotation_piece(object, piece);
    for (uint32_t part = meshes.first; part < meshes.first + meshes.count; part++) {
        object->part_annotations[part] = color;
        if (object->proxy_count > 0) {
            struct proxy *proxy = table_write(&world->proxies, object->first_proxy + part);
            proxy->annotation = color;
        }
    }
    if (object->proxy_count == 0) {
        proxies_sync(world, object);
    }
    return true;
}

bool annotation_set_stand_in(struct world *world, struct object *object, const struct body *body,
                             struct error *err)
{
    if (body && (!need_proxy_mode(world, "a stand-in", err) ||
                 !world_admit_body(world, body, sizeof *object->stand_in, err))) {
        return false;
    }
    world_advance(world);
    forget_stand_in(world, object);
    add_stand_in(world, object, body);
    proxies_sync(world, object);
    proxies_tidy(world);
    return true;
}
