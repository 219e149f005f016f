// New names for a world's objects and cameras, which keep their ids and their places. What refers
// to them by name follows. The new name must be valid and free.
#pragma once
#include "daemon/world/world.h"

bool world_rename(struct world *world, struct object *object, const char *name, struct error *err);
void world_rename_camera(struct world *world, struct named_camera *camera, const char *name);
