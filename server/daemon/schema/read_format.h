// Which passes a capture or a stream wants, and how they travel.
#pragma once
#include "common/scene/job.h"
#include "core/json/read.h"

#define FORMAT_KEYS                                                                               \
    "passes encoding jpeg_quality depth_unit compression object_info object_masks only_labelled " \
    "noise simplify_px"

bool read_format(const cJSON *json, struct output_format *format, struct error *err);
