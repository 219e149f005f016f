// What a capture or a stream wants: its passes, how they travel, and its other options.
#pragma once
#include "common/scene/job.h"
#include "daemon/schedule/tiers.h"
#include "daemon/schema/types.h"

// The first is only checked by its table: its handler reads each key.
extern const struct keys capture_keys, stream_keys, score_keys;

struct stream_options {
    struct quality_change quality;
    double fps;
    bool adaptive, on_change;
    int window;
    struct tier_inputs inputs;
};

bool read_format(const cJSON *json, struct output_format *format, struct error *err);
