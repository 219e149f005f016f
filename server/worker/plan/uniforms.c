#include "worker/plan/uniforms.h"

#include "core/base/srgb.h"

#define TIME_WRAP_S 3600       // Floats keep a millisecond that far.
#define SUN_DISC_BRIGHTNESS 20 // Far below the truth, but enough to bloom.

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

static void describe_rays(const struct camera *camera, struct frame_uniforms *block)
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
                                 struct frame_uniforms *block)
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
                          struct light_uniforms *block)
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

static void describe_bounds(const struct view_bounds *bounds, struct frame_uniforms *block)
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

void uniforms_for_frame(const struct lighting_params *params, struct frame_uniforms *out)
{
    const struct camera *camera = params->camera;
    const struct quality *quality = params->quality;
    const struct fog *fog = &quality->fog;
    double exposure = exp2(quality->exposure);
    double thinning = fog->falloff * (camera->pose.m[2][3] - fog->height);

    struct frame_uniforms block = {0};
    describe_rays(camera, &block);
    describe_environment(params, exposure, &block);
    put(block.ambient, scaled(params->lighting->ambient, exposure), exposure);
    put(block.up, affine_row(&camera->pose, 2), 0);
    put(block.fog_color, scaled(fog->color, exposure),
        fog->density > 0 ? log(fog->density) - thinning : -1e30);
    block.tint[3] = (float)fog->falloff;
    describe_bounds(params->bounds, &block);

    struct affine from_world = affine_inverse(&camera->pose);
    for (uint32_t i = 0; i < params->lighting->count; i++) {
        const struct light *light = &params->lighting->lights[i];
        if (!light_is_on(light, quality)) {
            continue;
        }
        struct light_uniforms *entry = &block.lights[block.light_count++];
        double rim = cos(light->outer_angle), fade = fmax(cos(light->inner_angle) - rim, 1e-7);
        put(entry->position, affine_point(&from_world, light->position),
            light->type == LIGHT_AREA ? light->size[0] * light->size[1] : rim);
        put(entry->direction, affine_direction(&from_world, vec3_scale(light->direction, -1)),
            1 / fade);
        put(entry->color, scaled(light->intensity, exposure / M_PI), light->softness);
        describe_maps(&params->maps[i], camera, entry);
        const int maps = params->maps[i].count;
        if (maps > 0) {
            block.up[3] = 1.0f / (float)params->maps[i].cameras[0].width;
        }
        entry->kind = (struct light_kind){
            .type = light->type, .maps = maps, .soft = maps > 0 && light->softness > 1.5};
    }
    *out = block;
}

static void put_rows(float rows[3][4], const struct affine *outer, const struct affine *inner)
{
    struct affine both = affine_multiply(outer, inner);
    for (int i = 0; i < 3; i++) {
        put(rows[i], affine_row(&both, i), both.m[i][3]);
    }
}

struct portal_uniforms uniforms_for_portal(const struct portal_texture *texture,
                                           const struct camera *camera, double time)
{
    struct portal_uniforms block = {.encoded = texture->encoded,
                                    .time = (float)fmod(time, TIME_WRAP_S)};
    struct affine to_own = affine_inverse(&texture->frame);
    put_rows(block.to_texture, &texture->to_texture,
             texture->by_pixel ? &affine_identity : &camera->pose);
    put_rows(block.to_own, &to_own, &camera->pose);
    if (texture->row) {
        double width = vec3_length(affine_column(&texture->frame, 0));
        double height = vec3_length(affine_column(&texture->frame, 1));
        put(block.shape, vec3_scale((struct vec3){width, height, 0}, 1 / fmax(width, height)), 0);
        for (int i = 0; i < 3; i++) {
            block.tint[i] = (float)srgb_to_linear(texture->row->style.tint_color[i]);
        }
        memcpy(block.controls, texture->row->style.controls, sizeof block.controls);
    }
    return block;
}

void uniforms_for_normals(const struct draw_item *item, float rows[3][4])
{
    struct affine normals = affine_for_normals(&item->to_camera);
    double largest = 1e-300;
    for (int i = 0; i < 9; i++) {
        largest = MAX(largest, fabs(normals.m[i / 3][i % 3]));
    }
    for (int i = 0; i < 3; i++) {
        put(rows[i], vec3_scale(affine_row(&normals, i), 1 / largest), 0);
    }
}

static const struct model_image *image_at(const struct frame *frame, uint64_t offset)
{
    const struct model *model = (const void *)(frame->arena + offset);
    return model_items(model, model->images);
}

struct background_uniforms uniforms_for_background(const struct frame *frame,
                                                   const struct camera *camera, bool no_environment)
{
    const struct snapshot *snapshot = frame->snapshot;
    const struct environment *environment = &snapshot->lighting.environment;
    bool surrounded =
        environment->kind != ENVIRONMENT_NONE && environment->shown && !no_environment;
    struct background_uniforms out = {.sampling.wrap_v = MODEL_WRAP_CLAMP};
    if (surrounded && environment->kind == ENVIRONMENT_SKY) {
        const struct light *sun = lighting_sun(&snapshot->lighting);
        out.kind = BACKGROUND_SKY;
        if (sun) {
            vec3_store(out.towards_sun, vec3_scale(sun->direction, -1));
            vec3_store(out.color, scaled(sun->intensity, SUN_DISC_BRIGHTNESS));
        }
    } else if (surrounded) {
        out.kind = BACKGROUND_PANORAMA;
        out.image = environment->image;
        out.level = (float)log2(image_at(frame, out.image)->width / (2 * M_PI * camera->fx));
    } else if (snapshot->background.photo) {
        out.kind = BACKGROUND_PHOTO;
        out.image = snapshot->background.photo;
        out.sampling.wrap_u = MODEL_WRAP_CLAMP;
        const struct model_image *image = image_at(frame, out.image);
        double texels =
            fmin((double)image->width / camera->width, (double)image->height / camera->height);
        double across = texels / image->width, down = texels / image->height;
        put(out.mapping, (struct vec3){across, down, 0.5 - across * camera->width / 2},
            0.5 - down * camera->height / 2);
        out.level = (float)log2(texels);
    } else {
        memcpy(out.color, snapshot->background.color, sizeof out.color);
    }
    return out;
}
