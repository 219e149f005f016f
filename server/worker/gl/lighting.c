#include "worker/gl/lighting.h"

struct variant lighting_upload(const struct lighting_params *params)
{
    struct view_lighting lighting;
    uniforms_for_frame(params, &lighting);
    glBufferData(GL_UNIFORM_BUFFER, sizeof lighting.uniforms, &lighting.uniforms, GL_STREAM_DRAW);
    struct variant variant = {
        .features = (params->quality->fog.on ? FEATURE_FOG : 0) |
                    (params->environment ? FEATURE_ENVIRONMENT : 0) |
                    (camera_is_orthographic(params->camera) ? FEATURE_ORTHOGRAPHIC : 0),
        .tone_mapping = (uint8_t)params->quality->tone_mapping,
        .light_count = (uint16_t)lighting.count};
    memcpy(variant.lights, lighting.kinds, (size_t)lighting.count * sizeof *lighting.kinds);
    return variant;
}

void lighting_reserve(void)
{
    glBufferData(GL_UNIFORM_BUFFER, sizeof(struct frame_uniforms), NULL, GL_STREAM_DRAW);
}
