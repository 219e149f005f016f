// The JSON forms that several replies share.
#pragma once
#include <cJSON.h>

#include "common/scene/job.h"
#include "core/json/write.h"
#include "daemon/schedule/tier_choice.h"
#include "daemon/world/world.h"

// `parent` may be empty.
void describe_camera(struct json_writer *json, const char *key, const struct camera *camera);
void describe_cameras(struct json_writer *json, const struct named_camera *cameras);
void describe_device(struct json_writer *json, const char *key, const struct device_info *device);
void describe_object(struct json_writer *json, const char *key, const struct object *object,
                     bool with_parts);
void describe_portal(struct json_writer *json, const char *key, const struct portal_spec *portal);

void describe_names(struct json_writer *json, const char *key, const struct name_list *names);

// Each as the decimal that it was most likely given as, which reads back as the same float. One
// number if `count` is 1, and otherwise a list.
void describe_floats(struct json_writer *json, const char *key, const float *values, int count);

// Parsed JSON, with every digit of its numbers.
void describe_tree(struct json_writer *json, const char *key, const cJSON *tree);

// These two write keys into an object that is open.
void describe_profile(struct json_writer *json, const struct tier_profile *profile);
void describe_tier_choice(struct json_writer *json, const struct portal_row *row,
                          const struct tier_choice *tier_choice);
