#include "daemon/world/bulk.h"

#include "daemon/world/internal.h"

static void use_uploads(struct world *world, const struct bulk *bulk, int change)
{
    ARRAY_EACH (bulk->uploads, upload) {
        world_use(world, upload->asset, change);
    }
    if (bulk->settings) {
        settings_use(world, bulk->settings, change);
    }
}

void bulk_hold(struct world *world, struct bulk *bulk)
{
    use_uploads(world, bulk, 1);
    bulk->held = true;
}

void bulk_release(struct world *world, struct bulk *bulk)
{
    if (bulk && bulk->held) {
        use_uploads(world, bulk, -1);
        ARRAY_EACH (bulk->deformations, deformation) {
            world_use(world, deformation->made, -1);
        }
        bulk->held = false;
    }
}

// One such may take the place of another, and leave the world's parts and proxies as they are.
static bool is_one_mesh(const struct model *model)
{
    return model->parts.count == 1 && model->clips.count == 0 && !model_is_robot(model);
}

static bool check_reshaping(const struct object *object, struct error *err)
{
    return (is_one_mesh(object->body.model.asset->model) && !object->terrain && !object->scatter &&
            !object->portal && !object->groom && object->body.particles.emitter.count == 0) ||
           error_fail(err, ERROR_INVALID_ARGUMENT,
                      "its geometry cannot change, as it is not a single plain mesh");
}

static bool fit_deformation(struct world *world, struct deformation *deformation, struct error *err)
{
    const struct object *object = world_find(world, deformation->name, err);
    if (!object) {
        return false;
    }
    const struct asset *source = object->body.model.asset;
    const struct model_mesh *mesh = model_items(source->model, source->model->meshes);
    if (!source->deformable) {
        error_set(err, ERROR_INVALID_ARGUMENT, "its mesh was not uploaded as 'deformable'");
    } else if (mesh->positions.count != deformation->count) {
        error_set(err, ERROR_INVALID_ARGUMENT, "its mesh has %zu vertices, not %zu",
                  (size_t)mesh->positions.count, deformation->count);
    } else if (check_reshaping(object, err)) {
        deformation->made = store_deform(world->store, source, deformation->positions.data,
                                         deformation->normals.data, err);
    }
    world_use(world, deformation->made, 1);
    store_hold(world->store, deformation->made, -1);
    return deformation->made || error_fail_in(err, "object '%s'", object->name);
}

// `object` is NULL for a blank, which takes any change.
static bool fit_row(const struct bulk *bulk, const struct bulk_table *table, size_t row,
                    const struct object *object, struct error *err)
{
    if (object && (object->terrain || object->scatter)) {
        return error_fail(err, ERROR_INVALID_ARGUMENT,
                          "a step cannot change a terrain or a scatter");
    }
    if (table->models) {
        const struct model *model = bulk->uploads.items[table->models[row]].asset->model;
        struct error unused;
        if (!is_one_mesh(model) || !object_check_uv(model, &unused)) {
            return error_fail(err, ERROR_INVALID_ARGUMENT,
                              "'model' must be a single mesh with texture coordinates (uv)");
        }
        if (object && !check_reshaping(object, err)) {
            return false;
        }
    }
    if (!table->textures || table->textures[row] < 0) {
        return true;
    }
    if (bulk->uploads.items[table->textures[row]].asset->model->images.count == 0) {
        return error_fail(err, ERROR_INVALID_ARGUMENT, "'texture' must be an image");
    }
    if (object && object->body.particles.emitter.count > 0) {
        return error_fail(err, ERROR_INVALID_ARGUMENT, "particles take no 'texture'");
    }
    return !object || table->models || object_check_uv(object->body.model.asset->model, err);
}

static int compare_blanks(const void *a, const void *b)
{
    return strcmp(((const struct blank *)a)->name, ((const struct blank *)b)->name);
}

static bool fit_table(const struct world *world, const struct bulk *bulk,
                      const struct blank *sorted_blanks, struct bulk_table *table,
                      struct error *err)
{
    struct object *last = NULL;
    for (size_t row = 0; row < table->names.count; row++) {
        const char *name = table->names.items[row];
        last = table->objects[row] = world_find_after(world, last, name, NULL);
        if (!last && !(sorted_blanks &&
                       bsearch(&(struct blank){.name = name}, sorted_blanks, bulk->blanks.count,
                               sizeof *sorted_blanks, compare_blanks))) {
            return world_find(world, name, err);
        }
        if (!fit_row(bulk, table, row, last, err)) {
            return error_fail_in(err, "object '%s'", name);
        }
    }
    return true;
}

bool bulk_fit(struct world *world, struct bulk *bulk, size_t *bytes, struct error *err)
{
    bool ok = world_fit_blanks(world, bulk->blanks.items, bulk->blanks.count, bytes, err);
    struct blank *sorted = NULL;
    if (bulk->blanks.count > 0) {
        sorted = memory_copy(bulk->blanks.items, bulk->blanks.count * sizeof *sorted);
        memory_sort(sorted, bulk->blanks.count, sizeof *sorted, compare_blanks);
    }
    size_t rows = bulk->deformations.count;
    ARRAY_EACH (bulk->tables, table) {
        ok = ok && fit_table(world, bulk, sorted, table, err);
        rows += table->names.count;
    }
    free(sorted);
    ARRAY_EACH (bulk->deformations, deformation) {
        ok = ok && fit_deformation(world, deformation, err);
    }
    *bytes += table_copy_cost(&world->records, rows) +
              (bulk->settings ? settings_cost(bulk->settings) : 0);
    return ok;
}

static void set_model(struct world *world, struct object *object, struct asset *model)
{
    world_use(world, model, 1);
    table_set_model(&world->records, object->slot, RECORD_MODEL, model);
    world_use(world, object->body.model.asset, -1);
    object->body.shape = SHAPE_NONE;
    object->body.model.asset = model;
}

static void apply_row(struct world *world, const struct bulk *bulk, const struct bulk_table *table,
                      size_t row)
{
    struct object *object = table->objects[row];
    object = object ? object : world_find(world, table->names.items[row], NULL);
    if (table->poses) {
        object->body.pose = table->poses[row];
    }
    if (table->scales) {
        object->body.scale = table->scales[row];
    }
    size_t packed = row * table->look_bytes;
    ARRAY_EACH (table->members, member) {
        memcpy((uint8_t *)&object->look + member->offset, table->looks + packed, member->size);
        packed += member->size;
    }
    if (table->models) {
        set_model(world, object, bulk->uploads.items[table->models[row]].asset);
    }
    if (table->textures) {
        int place = table->textures[row];
        struct asset *texture = place < 0 ? NULL : bulk->uploads.items[place].asset;
        world_use(world, texture, 1);
        world_set_texture(world, object, texture);
    }
    world_publish(world, object);
}

void bulk_apply(struct world *world, const struct bulk *bulk)
{
    ARRAY_EACH (bulk->blanks, blank) {
        world_add_blank(world, blank);
    }
    ARRAY_EACH (bulk->deformations, deformation) {
        struct object *object = world_find(world, deformation->name, NULL);
        set_model(world, object, deformation->made);
        world_publish(world, object);
    }
    ARRAY_EACH (bulk->tables, table) {
        for (size_t row = 0; row < table->names.count; row++) {
            apply_row(world, bulk, table, row);
        }
    }
    if (bulk->settings) {
        settings_use(world, bulk->settings, 1);
        settings_apply(world, bulk->settings);
    }
}
