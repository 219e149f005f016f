// The points that describe an object: its pose, the corners of its box, and its keypoints.
#pragma once
#include "core/json/write.h"
#include "worker/trace/tracer.h"

// The keypoints of a snapshot, by object and then as they were given.
typedef ARRAY(const struct keypoint *) keypoint_list;

keypoint_list landmarks_gather(const struct snapshot *snapshot, const uint8_t *arena);

// Writes the keys for the object that the items make up. `next` walks through the list, so objects
// must come in order of id.
void landmarks_describe(struct json_writer *json, struct tracer *tracer,
                        struct draw_item *const *items, size_t count,
                        const keypoint_list *keypoints, size_t *next);
