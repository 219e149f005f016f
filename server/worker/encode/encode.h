// Compresses one raw pass.
#pragma once
#include "common/scene/job.h"
#include "core/base/memory.h"

bool encode_image(const struct raw_image *image, const struct output_format *format,
                  struct output *output, struct error *err);
