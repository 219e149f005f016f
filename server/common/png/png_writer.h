// Colours become 8-bit RGB, flags 8-bit grey, and lengths and ids 16-bit grey.
#pragma once
#include "common/scene/job.h"

bool png_writer_encode(const struct raw_image *image, double depth_unit, struct output *output,
                       struct error *err);

// Whether this start of a PNG's zlib stream is like ours, which is quickly compressed and has the
// filter Up even on its top row.
bool png_writer_made(const uint8_t *stream, size_t size);
