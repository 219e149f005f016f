// A raw pass as the file that UnrealCV would make of it. Safe on any thread.
#pragma once
#include "common/scene/job.h"
#include "core/base/memory.h"

enum ucv_format { UCV_PNG, UCV_BMP, UCV_NPY };
#define UCV_FORMAT_NAMES "png bmp npy"

// Enough for any of the formats.
size_t ucv_image_capacity(const struct camera *camera);

// NPY is for depth, and the others for colours and normals. `pose` is the camera's.
bool ucv_image_encode(const struct raw_image *image, const struct affine *pose,
                      enum ucv_format format, struct output *output, struct error *err);

enum { UCV_IMAGE_HEAD = 1024 };

// Whether a file of `size` bytes was encoded here. `head` is its start, padded with zeros.
bool ucv_image_is_own(const uint8_t head[UCV_IMAGE_HEAD], size_t size);
