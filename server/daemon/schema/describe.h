// The JSON forms that several replies share.
#pragma once
#include <cJSON.h>

#include "common/scene/job.h"
#include "core/json/write.h"
#include "daemon/schedule/tier_choice.h"
#include "daemon/world/world.h"

void describe_cameras(struct json_writer *json, const struct named_camera *cameras);
void describe_device(struct json_writer *json, const char *key, const struct device_info *device);
void describe_object(struct json_writer *json, const char *key, const struct object *object,
                     bool with_parts);

// Parsed JSON, with every digit of its numbers.
void describe_tree(struct json_writer *json, const char *key, const cJSON *tree);

// Writes keys into an object that is open.
void describe_tier_choice(struct json_writer *json, const struct portal_row *row,
                          const struct tier_choice *tier_choice);
