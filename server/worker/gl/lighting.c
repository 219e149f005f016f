#include "worker/gl/lighting.h"

#include <GLES3/gl31.h>

// These three match frame.glsl, which says what each number is.
struct map_block {
    float rows[3][4], lens[4];
};

struct light_block {
    float position[4], direction[4], color[4];
    struct map_block maps[SHADOW_CASCADES];
};

struct frame_block {
    float ray_rows[2][4], from_clip[3][4];
    float ambient[4], up[4], fog_color[4], tint[4], range[4], beyond[4];
    float to_environment[3][4], irradiance[9][4];
    struct light_block lights[LIMIT_LIGHTS];
};

static void put(float out[4], struct vec3 v, double w)
{
    out[0] = (float)v.x;
    out[1] = (float)v.y;
    out[2] = (float)v.z;
    out[3] = (float)w;
}

static struct vec3 scaled(const float color[3], double factor)
{
    return vec3_scale(vec3_from_floats(color), factor);
}

static void describe_rays(const struct camera *camera, struct frame_block *block)
{
    struct vec3 y = {0, 1 / camera->fy, -(camera->cy + 0.5) / camera->fy};
    struct vec3 x = vec3_sub((struct vec3){1, 0, -(camera->cx + 0.5)}, vec3_scale(y, camera->skew));
    x = vec3_scale(x, 1 / camera->fx);
    put(block->ray_rows[0], x, 0);
    put(block->ray_rows[1], y, 0);
    struct vec3 half = {camera->width / 2.0, camera->height / 2.0, 1};
    put(block->from_clip[0], (struct vec3){x.x * half.x, 0, 0}, 0);
    put(block->from_clip[1], (struct vec3){x.y * half.y, y.y * half.y, 0}, 0);
    put(block->from_clip[2], (struct vec3){vec3_dot(x, half), vec3_dot(y, half), 1}, 0);
}

static void describe_environment(const struct lighting_params *params, double exposure,
                                 struct frame_block *block)
{
    const struct environment *environment = &params->lighting->environment;
    double c = cos(environment->rotation), s = sin(environment->rotation);
    struct affine unturn = {{{c, s, 0, 0}, {-s, c, 0, 0}, {0, 0, 1, 0}}};
    struct affine to_environment = affine_multiply(&unturn, &params->camera->pose);
    for (int i = 0; i < 3; i++) {
        put(block->to_environment[i], affine_row(&to_environment, i), 0);
        block->tint[i] = (float)(environment->tint[i] * exposure);
        for (int term = 0; params->environment && term < 9; term++) {
            block->irradiance[term][i] = params->environment->irradiance[term][i] * block->tint[i];
        }
    }
}

static void describe_maps(const struct light_shadows *maps, const struct camera *view,
                          struct light_block *block)
{
    for (int i = 0; i < maps->count; i++) {
        const struct camera *camera = &maps->cameras[i];
        struct affine from_world = affine_inverse(&camera->pose);
        struct affine to_map = affine_multiply(&from_world, &view->pose);
        for (int row = 0; row < 3; row++) {
            put(block->maps[i].rows[row], affine_row(&to_map, row), to_map.m[row][3]);
        }
        put(block->maps[i].lens,
            (struct vec3){camera->fx / camera->width, camera->near, maps->first_layer + i}, 0);
    }
}

static void describe_bounds(const struct view_bounds *bounds, struct frame_block *block)
{
    const double endless = 1e30;
    bool wide = lens_is_wide(bounds->whole);
    // A position in a shader is only as precise as a float.
    double least = fmax(bounds->least * (1 + fabs(bounds->beyond.offset)), -endless);
    put(block->range,
        (struct vec3){wide ? bounds->whole->near : 0, wide ? bounds->whole->far : endless,
                      bounds->bounded ? least : -endless},
        bounds->bounded ? fmin(bounds->most, endless) : endless);
    put(block->beyond, bounds->beyond.normal, -bounds->beyond.offset);
}

struct variant lighting_upload(const struct lighting_params *params)
{
    const struct camera *camera = params->camera;
    const struct quality *quality = params->quality;
    const struct fog *fog = &quality->fog;
    double exposure = exp2(quality->exposure);
    double thinning = fog->falloff * (camera->pose.m[2][3] - fog->height);

    struct frame_block block = {0};
    describe_rays(camera, &block);
    describe_environment(params, exposure, &block);
    put(block.ambient, scaled(params->lighting->ambient, exposure), exposure);
    put(block.up, affine_row(&camera->pose, 2), 0);
    put(block.fog_color, scaled(fog->color, exposure),
        fog->density > 0 ? log(fog->density) - thinning : -1e30);
    block.tint[3] = (float)fog->falloff;
    describe_bounds(params->bounds, &block);

    struct variant variant = {
        .features = (fog->on ? FEATURE_FOG : 0) | (params->environment ? FEATURE_ENVIRONMENT : 0) |
                    (camera_is_orthographic(camera) ? FEATURE_ORTHOGRAPHIC : 0),
        .tone_mapping = (uint8_t)quality->tone_mapping};
    struct affine from_world = affine_inverse(&camera->pose);
    for (uint32_t i = 0; i < params->lighting->count; i++) {
        const struct light *light = &params->lighting->lights[i];
        if (!light_is_on(light, quality)) {
            continue;
        }
        struct light_block *entry = &block.lights[variant.light_count];
        double rim = cos(light->outer_angle), fade = fmax(cos(light->inner_angle) - rim, 1e-7);
        put(entry->position, affine_point(&from_world, light->position), rim);
        put(entry->direction, affine_direction(&from_world, vec3_scale(light->direction, -1)),
            1 / fade);
        put(entry->color, scaled(light->intensity, exposure / M_PI), light->softness);
        describe_maps(&params->maps[i], camera, entry);
        uint8_t maps = (uint8_t)params->maps[i].count;
        if (maps > 0) {
            block.up[3] = 1.0f / (float)params->maps[i].cameras[0].width;
        }
        variant.lights[variant.light_count++] =
            (struct light_variant){(uint8_t)light->type, maps, maps > 0 && light->softness > 1.5};
    }
    glBufferData(GL_UNIFORM_BUFFER, sizeof block, &block, GL_STREAM_DRAW);
    return variant;
}

void lighting_reserve(void)
{
    glBufferData(GL_UNIFORM_BUFFER, sizeof(struct frame_block), NULL, GL_STREAM_DRAW);
}
