// A world's lights and background from their keys. Safe on any thread.
#pragma once
#include "daemon/schema/types.h"
#include "daemon/world/world.h"

extern const struct keys light_kinds, photo_keys;

// Reads the key "lights" of `json` into a zeroed scene.
bool read_lights(const cJSON *json, struct scene *scene, struct error *err);

// As a key's type reads. `whole` is a zeroed scene.
bool read_background(const struct key *key, const cJSON *value, void *whole, struct error *err);
