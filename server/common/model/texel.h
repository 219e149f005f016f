// Reads a texture as a driver does at its finest level.
#pragma once
#include "common/model/model.h"

static inline size_t texel_wrapped(double place, uint32_t size, enum model_wrap wrap)
{
    if (wrap == MODEL_WRAP_CLAMP || !(fabs(place) < 1e15)) {
        return place > 0 ? (size_t)fmin(place, size - 1) : 0;
    }
    int64_t period = wrap == MODEL_WRAP_MIRROR ? 2 * (int64_t)size : size;
    int64_t index = ((int64_t)place % period + period) % period;
    return (size_t)(index < size ? index : period - 1 - index);
}

// `uv` has been through the texture's transform.
static inline double texel_alpha(const struct model *model, const struct model_texture *texture,
                                 const double uv[2])
{
    const struct model_image *image =
        (const struct model_image *)model_items(model, model->images) + texture->image;
    const uint8_t *pixels = model_items(model, image->levels);
    if (!image->has_alpha || image->half_float) {
        return 1;
    }
    double x = uv[0] * image->width - 0.5, y = uv[1] * image->height - 0.5, alpha = 0;
    x = texture->nearest ? floor(x + 0.5) : x;
    y = texture->nearest ? floor(y + 0.5) : y;
    for (int i = 0; i < 4; i++) {
        double column = floor(x) + (i & 1), row = floor(y) + (i >> 1);
        size_t texel = texel_wrapped(row, image->height, texture->wrap_v) * image->width +
                       texel_wrapped(column, image->width, texture->wrap_u);
        alpha += (1 - fabs(x - column)) * (1 - fabs(y - row)) * pixels[4 * texel + 3];
    }
    return alpha / 255;
}
