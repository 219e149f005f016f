// The 16-bit floats of a baked image, none of which is negative, infinite or NaN.
#pragma once
#include <stdint.h>
#include <string.h>

enum { MODEL_HALF_ONE = 0x3c00, MODEL_HALF_LARGEST = 0x7bff };

#define MODEL_HALF_LIMIT 65504.0f // What MODEL_HALF_LARGEST stands for.

static inline float model_half_to_float(uint16_t half)
{
    if (half < 0x400) {
        return (float)half * 0x1p-24f;
    }
    uint32_t bits = ((uint32_t)half << 13) + ((127 - 15) << 23);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Rounds to the nearest. `value` lies in 0..MODEL_HALF_LIMIT.
static inline uint16_t model_half_from_float(float value)
{
    if (value < 0x1p-14f) {
        return (uint16_t)(((uint32_t)(value * 0x1p25f) + 1) / 2);
    }
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (uint16_t)((bits - ((127 - 15) << 23) + 0x1000) >> 13);
}
