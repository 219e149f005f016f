// Compresses one raw pass.
#pragma once
#include "common/scene/job.h"
#include "core/base/memory.h"

struct output {
    uint8_t *data;
    size_t capacity; // At least output_capacity.
    size_t size;
    int encoding; // These are set by encode_image, as in struct written_pass.
    double depth_unit, longest;
};

bool encode_image(const struct raw_image *image, const struct output_format *format,
                  struct output *output, struct error *err);
