// An image as the classic model samples it: its mipmaps are means of the stored values, where a
// baked model's are means of light, and each face of a cube map has its own.
#pragma once
#include "worker/frame/models.h"

struct classic_texture {
    struct backend_data data;
    enum texture_kind kind;
    int width, height, faces; // A cube map whose faces are alike has one.
    bool has_alpha;
    size_t face_texels;            // Of all levels, which lie as in struct model_image.
    const uint32_t *texels;        // Face after face.
    struct backend_data *uploaded; // Or NULL.
    uint32_t own[];
};

// The model keeps it. `made` counts those that had to be made.
struct classic_texture *classic_texture_of(struct loaded_model *loaded, uint32_t image,
                                           enum texture_kind kind, uint64_t *made);
