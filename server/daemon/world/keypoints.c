// Objects' keypoints, as rows of the table that workers read.
#include "daemon/world/internal.h"

void keypoints_set(struct world *world, struct object *object, const struct keypoint *keypoints,
                   uint32_t count)
{
    for (uint32_t i = 0; i < object->keypoint_count; i++) {
        struct keypoint *row = table_write(&world->keypoints, object->keypoint_rows[i]);
        row->id = 0;
        ARRAY_PUSH(world->free_keypoints, object->keypoint_rows[i]);
    }
    free(object->keypoint_rows);
    object->keypoint_rows = count > 0 ? memory_resize(NULL, count, sizeof(uint32_t)) : NULL;
    object->keypoint_count = count;
    for (uint32_t i = 0; i < count; i++) {
        object->keypoint_rows[i] = world->free_keypoints.count > 0
                                       ? world->free_keypoints.items[--world->free_keypoints.count]
                                       : table_append(&world->keypoints);
        struct keypoint *row = table_write(&world->keypoints, object->keypoint_rows[i]);
        *row = keypoints[i];
        row->id = object->id;
        row->slot = object->slot;
        row->order = i;
    }
}
