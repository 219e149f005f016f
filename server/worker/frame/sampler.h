// Samples an 8-bit texture at a vector of points, as GL does.
#pragma once
#include "common/model/model.h"
#include "core/base/memory.h"
#include "worker/frame/shading.h"

enum { SAMPLER_MOST_LEVELS = 16 };

struct sampler {
    const struct model_texture *sampling;
    const struct model_image *image;
    const int32_t *texels;
    int32_t starts[SAMPLER_MOST_LEVELS]; // Of each level, in texels.
    int last_level;
    bool trilinear;
};

// Four texels from each of one or two levels, and their weights.
struct sampler_taps {
    vint places[8];
    vfloat weights[8];
    int count;
};

// With the finest level alone.
static inline struct sampler sampler_of(const struct model *model,
                                        const struct model_texture *sampling)
{
    const struct model_image *image =
        (const struct model_image *)model_items(model, model->images) + sampling->image;
    return (struct sampler){
        .sampling = sampling, .image = image, .texels = model_items(model, image->levels)};
}

static inline void sampler_use_mipmaps(struct sampler *sampler, bool trilinear)
{
    sampler->trilinear = trilinear;
    for (uint32_t width = sampler->image->width, height = sampler->image->height;
         width > 1 || height > 1; width = MAX(width / 2, 1), height = MAX(height / 2, 1)) {
        sampler->starts[sampler->last_level + 1] =
            sampler->starts[sampler->last_level] + (int32_t)(width * height);
        sampler->last_level++;
    }
}

// The two texels around a coordinate, and the weight of the second.
struct sampler_pair {
    vint first, second;
    vfloat weight;
};

static inline struct sampler_pair sampler_wrap(vfloat place, vint size, enum model_wrap wrap,
                                               vint nearest)
{
    if (wrap == MODEL_WRAP_REPEAT) {
        place -= vfloor(place);
    } else if (wrap == MODEL_WRAP_MIRROR) {
        place = 1 - vabs(place - 2 * vfloor(place * 0.5f) - 1);
    }
    place = vclamp(place, 0, 1) * vto_float(size) - 0.5f;
    vfloat below = vfloor(place), weight = place - below;
    vint first = vround(below), second = first + 1;
    weight = vselect(nearest, vfloor(weight + 0.5f), weight);
    return wrap == MODEL_WRAP_REPEAT
               ? (struct sampler_pair){first + (size & (first < 0)), second & (second < size),
                                       weight}
               : (struct sampler_pair){vimax(first, (vint){0}), vimin(second, size - 1), weight};
}

static inline void sampler_add_level(const struct sampler *sampler, const vfloat uv[2], vint level,
                                     vint nearest, vfloat weight, struct sampler_taps *taps)
{
    const vint one = (vint){0} + 1;
    vint width = vimax(one * (int32_t)sampler->image->width >> level, one);
    vint height = vimax(one * (int32_t)sampler->image->height >> level, one);
    struct sampler_pair x = sampler_wrap(uv[0], width, sampler->sampling->wrap_u, nearest);
    struct sampler_pair y = sampler_wrap(uv[1], height, sampler->sampling->wrap_v, nearest);
    vint start = vgather(sampler->starts, level), *places = taps->places + taps->count;
    for (int i = 0; i < 4; i++) {
        places[i] = start + (i & 2 ? y.second : y.first) * width + (i & 1 ? x.second : x.first);
        taps->weights[taps->count++] =
            (i & 1 ? x.weight : 1 - x.weight) * (i & 2 ? y.weight : 1 - y.weight) * weight;
    }
    for (int lane = 0; lane < SIMD_LANES; lane++) {
        __builtin_prefetch(sampler->texels + places[0][lane]);
        __builtin_prefetch(sampler->texels + places[3][lane]);
    }
}

// Also has the texels fetched into the cache. `uv` has been through the texture's transform.
// `footprint` is the squared length of a pixel's step, in texels of the finest level.
static inline void sampler_find(const struct sampler *sampler, const vfloat uv[2], vfloat footprint,
                                struct sampler_taps *taps)
{
    // A float's bits are its logarithm, exactly at the powers of two where the levels change.
    vfloat detail = vto_float((vint)vclamp(footprint, 1, 1e30f) - (127 << 23)) * (0.5f / (1 << 23));
    detail = vmin(detail, vsplat((float)sampler->last_level));
    vfloat level = vfloor(sampler->trilinear ? detail : detail + 0.5f);
    vfloat coarser = sampler->trilinear ? detail - level : vsplat(0);
    vint nearest = sampler->sampling->nearest ? footprint <= 1 : (vint){0};
    taps->count = 0;
    sampler_add_level(sampler, uv, vround(level), nearest, 1 - coarser, taps);
    if (vbits(coarser > 0)) {
        sampler_add_level(sampler, uv, vround(vceil(detail)), nearest, coarser, taps);
    }
}

// Sets `count` channels from `first` on, from 0 to 1. With `srgb` they are made linear.
static inline void sampler_read(const struct sampler *sampler, const struct sampler_taps *taps,
                                int first, int count, bool srgb, vfloat *channels)
{
    vfloat sums[4] = {0};
    for (int i = 0; i < taps->count; i++) {
        vint texels = vgather(sampler->texels, taps->places[i]);
        for (int k = 0; k < count; k++) {
            vfloat value = vto_float(texels >> 8 * (first + k) & 255) * (1.0f / 255);
            sums[k] = vfma(srgb ? srgb_decode(value) : value, taps->weights[i], sums[k]);
        }
    }
    for (int k = 0; k < count; k++) {
        channels[k] = sums[k];
    }
}
