// A scene from its keys; see docs/scenes.md. Safe on any thread.
#pragma once
#include "daemon/schema/types.h"
#include "daemon/world/world.h"

enum { SCENE_FORMAT = 1 };

extern const struct keys scene_keys, settings_keys;

// These fill a zeroed scene, which scene_finish ends whether or not they succeed.
bool read_scene(const cJSON *json, struct scene *scene, struct error *err);
bool read_settings(const cJSON *json, struct scene *scene, struct error *err);

void scene_finish(struct scene *scene);
