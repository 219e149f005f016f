// All that a world is at one revision, for another thread to read while the world goes on.
#pragma once
#include "daemon/world/revisions/revision.h"

struct object_copy {
    struct object object; // With its own text, colours, stand-in, portal, terrain and scatter.
    struct keypoint *keypoints;
};

struct world_copy {
    struct revision *revision; // It holds the models, tiles and cells.
    ARRAY(struct object_copy) objects;
    ARRAY(const char *) labels;
    struct named_camera *cameras;
    char *given[GIVEN_SETTINGS];
    struct portal_settings portal_settings;
    struct saved_world saved;
};

// These two are for the loop thread.
struct world_copy world_copy_take(struct world *world);
void world_copy_finish(struct world_copy *copy);
