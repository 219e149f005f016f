#include "worker/gl/lighting.h"

struct variant lighting_upload(const struct lighting_params *params)
{
    struct frame_uniforms block;
    uniforms_for_frame(params, &block);
    glBufferData(GL_UNIFORM_BUFFER, sizeof block, &block, GL_STREAM_DRAW);
    return (struct variant){.features =
                                (params->quality->fog.on ? FEATURE_FOG : 0) |
                                (params->environment ? FEATURE_ENVIRONMENT : 0) |
                                (camera_is_orthographic(params->camera) ? FEATURE_ORTHOGRAPHIC : 0),
                            .tone_mapping = (uint8_t)params->quality->tone_mapping};
}

void lighting_reserve(void)
{
    glBufferData(GL_UNIFORM_BUFFER, sizeof(struct frame_uniforms), NULL, GL_STREAM_DRAW);
}
