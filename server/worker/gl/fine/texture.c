#include "worker/gl/fine/texture.h"

void fine_texture_init(struct fine_texture *texture, const struct model *model,
                       const struct model_texture *sampling, bool trilinear)
{
    const struct model_image *image =
        (const struct model_image *)model_items(model, model->images) + sampling->image;
    *texture = (struct fine_texture){sampling, image, model_items(model, image->levels),
                                     .trilinear = trilinear};
    for (uint32_t width = image->width, height = image->height; width > 1 || height > 1;
         width = MAX(width / 2, 1), height = MAX(height / 2, 1)) {
        texture->starts[texture->last_level + 1] =
            texture->starts[texture->last_level] + (int32_t)(width * height);
        texture->last_level++;
    }
}

// The two texels around a coordinate, and the share of the second.
struct taps {
    ints first, second;
    floats share;
};

static inline struct taps taps_of(floats place, ints size, enum model_wrap wrap, ints unsmoothed)
{
    if (wrap == MODEL_WRAP_REPEAT) {
        place -= _mm256_floor_ps(place);
    } else if (wrap == MODEL_WRAP_MIRROR) {
        place = 1 - magnitude(place - 2 * _mm256_floor_ps(place * 0.5f) - 1);
    }
    place = fused(clamped(place, 0, 1), as_floats(size), every(-0.5f));
    floats below = _mm256_floor_ps(place), share = place - below;
    ints first = rounded(below), second = first + 1;
    share = choose(unsmoothed, _mm256_floor_ps(share + 0.5f), share);
    return wrap == MODEL_WRAP_REPEAT
               ? (struct taps){first + (size & (first < 0)), second & (second < size), share}
               : (struct taps){greatest(first, (ints){0}), least(second, size - 1), share};
}

// Within 0.05 of an 8-bit step.
static inline floats linear_of(floats srgb)
{
    floats curve = fused(every(-0.11538461f), srgb, every(0.52385154f));
    curve = fused(fused(curve, srgb, every(0.56195094f)), srgb, every(0.02808351f));
    return choose(srgb < 0.04045f, srgb * (1 / 12.92f), fused(curve, srgb, every(0.00106341f)));
}

static inline ints fetch(const int32_t *values, ints places)
{
    return (ints)_mm256_i32gather_epi32(values, (__m256i)places, 4);
}

static inline void add_level(const struct fine_texture *texture, const floats uv[2], ints level,
                             ints unsmoothed, floats weight, struct fine_lookup *lookup)
{
    const ints one = (ints){0} + 1;
    ints width = greatest(one * (int32_t)texture->image->width >> level, one);
    ints height = greatest(one * (int32_t)texture->image->height >> level, one);
    struct taps x = taps_of(uv[0], width, texture->sampling->wrap_u, unsmoothed);
    struct taps y = taps_of(uv[1], height, texture->sampling->wrap_v, unsmoothed);
    ints start = fetch(texture->starts, level), *places = lookup->places + lookup->count;
    for (int i = 0; i < 4; i++) {
        places[i] = start + (i & 2 ? y.second : y.first) * width + (i & 1 ? x.second : x.first);
        lookup->weights[lookup->count++] =
            (i & 1 ? x.share : 1 - x.share) * (i & 2 ? y.share : 1 - y.share) * weight;
    }
    for (int lane = 0; lane < 8; lane++) {
        __builtin_prefetch(texture->texels + places[0][lane]);
        __builtin_prefetch(texture->texels + places[3][lane]);
    }
}

void fine_texture_find(const struct fine_texture *texture, const floats uv[2], floats footprint,
                       struct fine_lookup *lookup)
{
    // A float's bits are its logarithm, exactly at the powers of two where the levels change.
    floats detail =
        as_floats((ints)clamped(footprint, 1, 1e30f) - (127 << 23)) * (0.5f / (1 << 23));
    detail = lower(detail, every((float)texture->last_level));
    floats level = _mm256_floor_ps(texture->trilinear ? detail : detail + 0.5f);
    floats coarser = texture->trilinear ? detail - level : every(0);
    lookup->count = 0;
    ints unsmoothed = texture->sampling->nearest ? footprint <= 1 : (ints){0};
    add_level(texture, uv, rounded(level), unsmoothed, 1 - coarser, lookup);
    if (lane_bits(coarser > 0)) {
        add_level(texture, uv, rounded(_mm256_ceil_ps(detail)), unsmoothed, coarser, lookup);
    }
}

void fine_texture_apply(const struct fine_texture *texture, const struct fine_lookup *lookup,
                        floats color[3])
{
    floats sum[3] = {0};
    for (int i = 0; i < lookup->count; i++) {
        ints texels = fetch(texture->texels, lookup->places[i]);
        for (int channel = 0; channel < 3; channel++) {
            floats value = as_floats(texels >> 8 * channel & 255) * (1.0f / 255);
            sum[channel] = fused(linear_of(value), lookup->weights[i], sum[channel]);
        }
    }
    for (int i = 0; i < 3; i++) {
        color[i] *= sum[i];
    }
}
