// The variants of the shaders, each compiled when it is first needed.
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "core/base/error.h"

// Each becomes a macro of the same name in the shaders. With EVEN_ALPHA a blended surface has its
// object's opacity all over, and its texture's alpha can only cut it.
// clang-format off
#define FEATURES(X)                                                                           \
    X(LABELS) X(COLOR) X(LIT) X(GLOSSY) X(EMISSIVE) X(VERTEX_COLORS) X(SECOND_UV) X(TEXTURED) \
    X(METAL_ROUGH_MAP) X(NORMAL_MAP) X(OCCLUSION_MAP) X(EMISSIVE_MAP) X(CUTOUT) X(BLENDED)    \
    X(EVEN_ALPHA) X(HDR) X(AMBIENT_SHARE) X(ALBEDO) X(FOG) X(ENVIRONMENT) X(ORTHOGRAPHIC)     \
    X(RANGED) X(PORTAL_TEXTURE) X(PORTAL_EFFECTS) X(PLANAR) X(NEAREST) X(TIES) X(MULTISAMPLED) \
    X(LENS_FACE) X(CLASSIC)

enum feature_bit {
#define X(name) FEATURE_BIT_##name,
    FEATURES(X)
#undef X
};

enum feature {
#define X(name) FEATURE_##name = 1 << FEATURE_BIT_##name,
    FEATURES(X)
#undef X
};
// clang-format on

// What the depth test forgives a sample that may tie: a share of its depth, and its slope over a
// share of a pixel. Drivers round vertices to 1/256 pixel.
#define DEPTH_SLACK 3e-5f
#define SLOPE_SLACK (1.0f / 64)

// The passes of screen.frag. Those up to STEP_SKY draw the background.
enum screen_step {
    STEP_NONE, // A mesh is drawn instead.
    STEP_COLOR,
    STEP_PHOTO,
    STEP_PANORAMA,
    STEP_SKY,
    STEP_GATHER,
    STEP_AVERAGE,
    STEP_COMPOSE,
    STEP_COPY,
    STEP_DECODE,
    STEP_SPREAD,
    STEP_FINISH,
    STEP_FINISH_WITH_BLOOM,
    STEP_FXAA,
    STEP_COUNT
};
#define STEP_NAMES                                                                    \
    "NONE COLOR PHOTO PANORAMA SKY GATHER AVERAGE COMPOSE COPY DECODE SPREAD FINISH " \
    "FINISH_WITH_BLOOM FXAA"

// Compared byte by byte, so it has no padding. Lights are uniforms and no part of it, or a dataset
// would need new programs for nearly every image.
struct variant {
    uint32_t features;
    uint8_t step, tone_mapping;
    uint16_t shadowing_lights; // Of the classic model.
};

struct program;

struct programs {
    bool clip_control; // As in struct device.
    struct program *linked;
    uint64_t compiled;
    struct error failure; // The first, which leaves the context unsound.
};

// Makes the program current. False if it cannot be built; nothing may be drawn then.
bool programs_use(struct programs *programs, const struct variant *variant);

// Gives the current program a float, a vec2, or some vec4s, if it reads them and they have changed.
void programs_set(int location, const float *values, size_t count);

// Frees them all. They can still be used.
void programs_clear(struct programs *programs);
