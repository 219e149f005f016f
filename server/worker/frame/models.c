#include "worker/frame/models.h"

#include <assert.h>

#include "common/animation/pose.h"

static struct loaded_model *find(const struct models *models, uint64_t offset)
{
    struct loaded_model *loaded;
    HASH_FIND(hh, models->loaded, &offset, sizeof offset, loaded);
    return loaded;
}

struct loaded_model *models_get(struct models *models, uint64_t offset)
{
    struct loaded_model *loaded = find(models, offset);
    if (!loaded) {
        const struct model *model = (const struct model *)(models->arena + offset);
        const struct model_mesh *sources = model_items(model, model->meshes);
        loaded = memory_zeroed(1, sizeof *loaded);
        loaded->offset = offset;
        loaded->model = model;
        loaded->mesh_count = model->meshes.count;
        loaded->part_count = model->parts.count;
        loaded->texture_count = TEXTURE_KINDS * model->images.count;
        loaded->meshes = memory_zeroed(model->meshes.count, sizeof *loaded->meshes);
        loaded->textures = memory_zeroed(loaded->texture_count, sizeof *loaded->textures);
        for (size_t i = 0; i < model->meshes.count; i++) {
            mesh_init(&loaded->meshes[i], model, &sources[i]);
        }
        for (uint32_t i = 0; i < model->parts.count; i++) {
            loaded->deforms |= pose_part_deforms(model, i);
        }
        models->mesh_count += loaded->mesh_count;
        HASH_ADD(hh, models->loaded, offset, sizeof offset, loaded);
    }
    loaded->used = true;
    loaded->turn = ++models->turns;
    return loaded;
}

// The model itself may be gone from the arena by now.
static void unload(struct models *models, struct loaded_model *loaded)
{
    assert(models->loaded && !models->loaded->hh.prev);
    HASH_DEL(models->loaded, loaded);
    models->mesh_count -= loaded->mesh_count;
    models->bytes -= loaded->bytes;
    for (size_t i = 0; i < loaded->mesh_count; i++) {
        mesh_finish(&loaded->meshes[i]);
    }
    for (size_t i = 0; i < loaded->texture_count; i++) {
        backend_data_destroy(loaded->textures[i]);
    }
    for (size_t i = 0; loaded->rest && i < loaded->part_count; i++) {
        mesh_tree_finish(&loaded->rest[i].tree);
        free(loaded->rest[i].positions);
    }
    free(loaded->rest);
    free(loaded->meshes);
    free(loaded->textures);
    free(loaded);
}

void models_forget(struct models *models, uint64_t offset)
{
    struct loaded_model *loaded = find(models, offset);
    if (loaded) {
        unload(models, loaded);
    }
}

void models_sweep(struct models *models)
{
    for (struct loaded_model *loaded = models->loaded, *next; loaded; loaded = next) {
        next = loaded->hh.next;
        if (loaded->used) {
            loaded->used = false;
        } else {
            unload(models, loaded);
        }
    }
}

static size_t bytes_of(const struct loaded_model *loaded)
{
    size_t bytes = sizeof *loaded;
    for (size_t i = 0; i < loaded->mesh_count; i++) {
        bytes += mesh_bytes(&loaded->meshes[i]);
    }
    for (size_t i = 0; i < loaded->texture_count; i++) {
        bytes += loaded->textures[i] ? loaded->textures[i]->bytes : 0;
    }
    for (size_t i = 0; loaded->rest && i < loaded->part_count; i++) {
        const struct rest_part *rest = &loaded->rest[i];
        bytes +=
            sizeof *rest + rest->vertex_count * sizeof(float[3]) + mesh_tree_bytes(&rest->tree);
    }
    return bytes;
}

void models_count(struct models *models)
{
    models->bytes = 0;
    for (struct loaded_model *loaded = models->loaded; loaded; loaded = loaded->hh.next) {
        models->bytes += loaded->bytes = bytes_of(loaded);
    }
}

static int compare_turns(const struct loaded_model *a, const struct loaded_model *b)
{
    return ORDER_OF(a->turn, b->turn);
}

void models_shed(struct models *models, size_t most)
{
    HASH_SORT(models->loaded, compare_turns);
    while (models->loaded && models->bytes > most) {
        unload(models, models->loaded);
    }
}

void models_finish(struct models *models)
{
    while (models->loaded) {
        unload(models, models->loaded);
    }
}
