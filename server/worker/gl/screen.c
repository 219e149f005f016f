#include "worker/gl/screen.h"

#include <GLES3/gl31.h>

#include "common/camera/faces.h"
#include "core/base/srgb.h"
#include "worker/gl/textures.h"
#include "worker/plan/uniforms.h"

enum { UNIFORM_DEPTH, UNIFORM_VALUES, BLOOM_LEVELS = 6 };

struct values {
    float first[4], second[4];
};

static void cover(const struct screen *screen, struct variant variant, float depth,
                  struct values values)
{
    if (programs_use(&screen->gl->programs, &variant)) {
        programs_set(UNIFORM_DEPTH, &depth, 1);
        programs_set(UNIFORM_VALUES, (const float *)&values, 8);
        glDisable(GL_CULL_FACE);
        glBindVertexArray(0);
        glDrawArrays(GL_TRIANGLES, 0, 3);
        glBindVertexArray(screen->gl->vertex_array);
    }
}

static struct background_uniforms background_of(const struct screen *screen)
{
    // A photograph fills the lens's frame, not each face's.
    return uniforms_for_background(
        screen->gl->frame, screen->whole ? screen->whole : screen->camera, screen->no_environment);
}

bool screen_plain_background(const struct screen *screen, bool hdr, float color[4])
{
    const struct snapshot *snapshot = screen->gl->frame->snapshot;
    const struct quality *quality = screen->quality;
    for (int i = 0; i < 3; i++) {
        double exposed = fmin(snapshot->background.color[i] * exp2(quality->exposure), 6e4);
        color[i] = (float)(hdr ? exposed : srgb_from_linear(fmin(exposed, 1)));
    }
    color[3] = 0;
    return background_of(screen).kind == BACKGROUND_COLOR && !quality->fog.on &&
           (hdr || quality->tone_mapping == TONE_NONE);
}

static void bind_places(const struct screen *screen)
{
    int width = screen->camera->width, height = screen->camera->height;
    float(*places)[2] = memory_resize(NULL, (size_t)width * (size_t)height, sizeof *places);
    faces_map_to_whole(screen->camera, screen->whole, places);
    targets_read(&screen->gl->targets, 1, ROLE_PLACES, width, height);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, width, height, GL_RG, GL_FLOAT, places);
    free(places);
}

static struct values prepare_background(const struct screen *screen,
                                        const struct background_uniforms *background)
{
    struct values values = {.second = {background->level, [3] = (float)screen->camera->far}};
    if (background->kind == BACKGROUND_PHOTO && screen->whole) {
        bind_places(screen);
    }
    if (background->image) {
        struct loaded_model *loaded = models_get(&screen->gl->evaluator->models, background->image);
        textures_bind(screen->gl, (struct material_map){loaded, &background->sampling}, 0);
        memcpy(values.first, background->mapping, sizeof background->mapping);
    } else if (background->kind == BACKGROUND_SKY) {
        memcpy(values.first, background->towards_sun, sizeof background->towards_sun);
        memcpy(values.second, background->color, sizeof background->color);
    } else {
        memcpy(values.first, background->color, sizeof background->color);
    }
    return values;
}

void screen_draw_background(const struct screen *screen, const struct variant *light)
{
    bool hdr = light->features & FEATURE_HDR;
    struct background_uniforms background = background_of(screen);
    struct variant variant = {.features = light->features &
                                          (FEATURE_HDR | FEATURE_FOG | FEATURE_ORTHOGRAPHIC),
                              .step = (uint8_t)(STEP_COLOR + background.kind),
                              .tone_mapping = hdr ? TONE_NONE : light->tone_mapping};
    variant.features |= screen->whole && variant.step == STEP_PHOTO ? FEATURE_LENS_FACE : 0;
    // Just in front of the cleared depth, however the driver rounds it.
    float depth = (float)fmin(screen->camera->near / screen->camera->far * 1.000001, 1);
    glDepthMask(GL_FALSE);
    cover(screen, variant, depth, prepare_background(screen, &background));
    glDepthMask(GL_TRUE);
}

struct image {
    enum role role;
    int width, height;
};

static struct image image_of(const struct screen *screen, enum role role, int halvings)
{
    int step = 1 << halvings;
    return (struct image){role, (screen->camera->width + step - 1) / step,
                          (screen->camera->height + step - 1) / step};
}

// Inputs end at one with no role.
static void run(const struct screen *screen, struct variant variant, struct image output,
                const struct image inputs[3], struct values values)
{
    targets_bind(
        &screen->gl->targets,
        &(struct layout){.width = output.width, .height = output.height, .roles = {output.role}});
    for (int unit = 0; unit < 3 && inputs[unit].role != ROLE_NONE; unit++) {
        targets_read(&screen->gl->targets, unit, inputs[unit].role, inputs[unit].width,
                     inputs[unit].height);
    }
    cover(screen, variant, 0, values);
}

enum role screen_add_nearby_light(const struct screen *screen, enum role from)
{
    const struct nearby_light *occlusion = &screen->quality->occlusion,
                              *indirect = &screen->quality->indirect;
    const struct camera *camera = screen->camera;
    uint32_t features = (indirect->on ? FEATURE_ALBEDO : 0) |
                        (camera_is_orthographic(camera) ? FEATURE_ORTHOGRAPHIC : 0);
    struct image depth = image_of(screen, ROLE_DEPTH, 0), light = image_of(screen, from, 0);
    struct image gathered = image_of(screen, ROLE_GATHERED, 1),
                 averaged = image_of(screen, ROLE_AVERAGED, 1);
    const float none = 1e-12f;
    run(screen, (struct variant){.features = features, .step = STEP_GATHER}, gathered,
        (struct image[3]){depth, light},
        (struct values){.first = {(float)camera->near, (float)camera->fx,
                                  occlusion->on ? (float)occlusion->radius : none,
                                  indirect->on ? (float)indirect->radius : none}});
    run(screen, (struct variant){.step = STEP_AVERAGE}, averaged,
        (struct image[3]){depth, gathered}, (struct values){0});
    run(screen, (struct variant){.features = features, .step = STEP_COMPOSE},
        image_of(screen, ROLE_COMPOSED, 0),
        (struct image[3]){light, averaged,
                          image_of(screen, indirect->on ? ROLE_ALBEDO : ROLE_NONE, 0)},
        (struct values){
            .first = {occlusion->on ? (float)occlusion->strength : 0, (float)indirect->strength}});
    return ROLE_COMPOSED;
}

// Mixes what is drawn next into what is there, with this share.
static void begin_mixing(float share)
{
    glEnable(GL_BLEND);
    glBlendColor(0, 0, 0, share);
    glBlendFunc(GL_CONSTANT_ALPHA, GL_ONE_MINUS_CONSTANT_ALPHA);
}

// A running mean, so that what does not move keeps its value in half floats.
enum role screen_accumulate(const struct screen *screen, enum role from, int sample)
{
    if (sample > 0) {
        begin_mixing(1.0f / (float)(sample + 1));
    }
    run(screen, (struct variant){.step = STEP_COPY}, image_of(screen, ROLE_ACCUMULATED, 0),
        (struct image[3]){image_of(screen, from, 0)}, (struct values){0});
    glDisable(GL_BLEND);
    return ROLE_ACCUMULATED;
}

enum role screen_decode(const struct screen *screen, double exposure)
{
    run(screen, (struct variant){.step = STEP_DECODE}, image_of(screen, ROLE_LIGHT, 0),
        (struct image[3]){image_of(screen, ROLE_PICTURE, 0)},
        (struct values){.first = {(float)exposure}});
    return ROLE_LIGHT;
}

static struct values pixel_size_and(struct image image, double value)
{
    return (struct values){
        .first = {1.0f / (float)image.width, 1.0f / (float)image.height, (float)value}};
}

static void spread(const struct screen *screen, struct image from, struct image to,
                   double threshold)
{
    run(screen, (struct variant){.step = STEP_SPREAD}, to, (struct image[3]){from},
        pixel_size_and(to, threshold));
}

// Down a pyramid and up again, which leaves the mean of its levels in the first.
static struct image make_bloom(const struct screen *screen, struct image light)
{
    struct image levels[BLOOM_LEVELS];
    for (int i = 0; i < BLOOM_LEVELS; i++) {
        levels[i] = image_of(screen, ROLE_BLOOM + i, i + 1);
        spread(screen, i == 0 ? light : levels[i - 1], levels[i],
               i == 0 ? screen->quality->bloom.threshold : 0);
    }
    for (int i = BLOOM_LEVELS - 1; i > 0; i--) {
        begin_mixing((float)(BLOOM_LEVELS - i) / (float)(BLOOM_LEVELS - i + 1));
        spread(screen, levels[i], levels[i - 1], 0);
    }
    glDisable(GL_BLEND);
    return levels[0];
}

enum role screen_finish(const struct screen *screen, enum role from)
{
    const struct quality *quality = screen->quality;
    struct image light = image_of(screen, from, 0);
    struct image bloom = quality->bloom.on ? make_bloom(screen, light) : (struct image){0};
    struct variant variant = {.step = quality->bloom.on ? STEP_FINISH_WITH_BLOOM : STEP_FINISH,
                              .tone_mapping = (uint8_t)quality->tone_mapping};
    run(screen, variant, image_of(screen, ROLE_PICTURE, 0), (struct image[3]){light, bloom},
        pixel_size_and(light, quality->bloom.strength));
    return ROLE_PICTURE;
}

enum role screen_smooth(const struct screen *screen, enum role from)
{
    struct image picture = image_of(screen, from, 0);
    run(screen, (struct variant){.step = STEP_FXAA}, image_of(screen, ROLE_SMOOTHED, 0),
        (struct image[3]){picture}, pixel_size_and(picture, 0));
    return ROLE_SMOOTHED;
}
