#include "daemon/world/revisions/copy.h"

#include "daemon/world/internal.h"
#include "daemon/world/outdoors/scatter.h"
#include "daemon/world/outdoors/terrain.h"
#include "daemon/world/robot.h"

static void *copy_of(const void *source, size_t size)
{
    return source ? memory_copy(source, size) : NULL;
}

static struct object_copy copy_object(const struct world *world, const struct object *source)
{
    struct object_copy copy = {.object = *source};
    struct object *object = &copy.object;
    object->name = memory_copy_text(source->name);
    object->label = memory_copy_text(source->label);
    object->part_annotations =
        copy_of(source->part_annotations, body_meshes(&source->body) * sizeof(uint32_t));
    object->stand_in = copy_of(source->stand_in, sizeof *source->stand_in);
    object->portal = source->portal ? portal_copy(source->portal) : NULL;
    object->robot = copy_of(source->robot, robot_bytes(source->body.model.asset->model));
    object->terrain = copy_of(source->terrain, sizeof *source->terrain);
    object->scatter = source->scatter ? scatter_copy(source->scatter) : NULL;
    if (source->keypoint_count > 0) {
        copy.keypoints = memory_resize(NULL, source->keypoint_count, sizeof *copy.keypoints);
    }
    for (uint32_t i = 0; i < source->keypoint_count; i++) {
        copy.keypoints[i] =
            *(const struct keypoint *)table_row(&world->keypoints, source->keypoint_rows[i]);
    }
    return copy;
}

struct world_copy world_copy_take(struct world *world)
{
    struct world_copy copy = {
        .revision = revision_hold(world),
        .cameras = cameras_copy(world->cameras),
        .portal_settings = world->portal_settings,
        .saved = {world->last_id, world->proxies.params.chunk_rows, world->annotating,
                  world->proxy_mode, world->skinned_proxies},
    };
    for (const struct object *object = world->objects; object; object = object->hh.next) {
        ARRAY_PUSH(copy.objects, copy_object(world, object));
    }
    ARRAY_EACH (world->labels->names, name) {
        ARRAY_PUSH(copy.labels, *name);
    }
    for (int i = 0; i < GIVEN_SETTINGS; i++) {
        copy.given[i] = memory_copy_text(world->given[i]);
    }
    return copy;
}

void world_copy_finish(struct world_copy *copy)
{
    ARRAY_EACH (copy->objects, each) {
        struct object *object = &each->object;
        free(object->name);
        free(object->label);
        free(object->part_annotations);
        free(object->stand_in);
        portal_destroy(object->portal);
        free(object->robot);
        free(object->terrain);
        scatter_destroy(object->scatter);
        free(each->keypoints);
    }
    for (int i = 0; i < GIVEN_SETTINGS; i++) {
        free(copy->given[i]);
    }
    free(copy->objects.items);
    free(copy->labels.items);
    cameras_free(copy->cameras);
    revision_release(copy->revision);
}
