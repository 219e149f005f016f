#include "worker/gl/picture.h"

#include <GLES3/gl31.h>

#include "worker/gl/lighting.h"
#include "worker/gl/screen.h"

static void clear_albedo(const struct layout *layout)
{
    if (layout->roles[ATTACH_ALBEDO] != ROLE_NONE) {
        glClearBufferfv(GL_COLOR, ATTACH_ALBEDO, (float[4]){0});
    }
}

// All but the colour.
static void clear(const struct layout *layout, const struct camera *camera)
{
    if (layout->roles[ATTACH_LABELS] != ROLE_NONE) {
        glClearBufferuiv(GL_COLOR, ATTACH_LABELS, (GLuint[4]){0});
    }
    clear_albedo(layout);
    // The projection has no far plane: the depth test stands in for it.
    glClearBufferfv(GL_DEPTH, 0, (float[]){(float)(camera->near / camera->far)});
}

void picture_draw_labels(struct studio *studio, const struct camera *camera)
{
    struct layout layout = {camera->width, camera->height,
                            .roles = {[ATTACH_LABELS] = ROLE_LABELS, [ATTACH_DEPTH] = ROLE_DEPTH}};
    targets_bind(&studio->targets, &layout);
    clear(&layout, camera);
    painter_draw(&studio->painter, &(struct variant){.features = FEATURE_LABELS}, LAYER_SOLID);
}

static struct variant set_light(struct studio *studio, const struct screen *screen,
                                const struct view_bounds *bounds)
{
    const struct lighting *lighting = &studio->painter.frame->snapshot->lighting;
    struct light_shadows maps[LIMIT_LIGHTS];
    shadows_prepare(&studio->shadows, &studio->painter, bounds->viewer, screen->quality, maps);
    struct lighting_params params = {screen->camera, bounds, lighting, screen->quality, maps, NULL};
    if (lighting->environment.kind != ENVIRONMENT_NONE && !bounds->no_environment) {
        params.environment =
            environments_bind(&studio->environments, &studio->painter.models, lighting);
    }
    return lighting_upload(&params);
}

static void draw_blended(struct painter *painter, const struct variant *pass)
{
    glEnable(GL_BLEND);
    // Alpha is the share of ambient light, which fades along with the light behind.
    glBlendFuncSeparate(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA, GL_ZERO, GL_ONE_MINUS_SRC_ALPHA);
    glDepthMask(GL_FALSE);
    painter_draw(painter, pass, LAYER_BLENDED);
    glDepthMask(GL_TRUE);
    glDisable(GL_BLEND);
}

static void draw_layers(struct studio *studio, const struct screen *screen,
                        const struct layout *layout, const struct variant *pass)
{
    float background[4];
    bool plain = screen_plain_background(screen, pass->features & FEATURE_HDR, background);
    targets_bind(&studio->targets, layout);
    glClearBufferfv(GL_COLOR, ATTACH_COLOR, background);
    struct sieve *sieve = &studio->painter.drawer.sieve;
    if (sieve->on) { // The depth is there already.
        clear_albedo(layout);
    } else {
        clear(layout, screen->camera);
    }
    painter_draw(&studio->painter, pass, LAYER_SOLID);
    sieve->on = false;
    if (!plain) {
        targets_select(layout, 1u << ATTACH_COLOR);
        screen_draw_background(screen, pass);
        targets_select(layout, ~0u);
    }
    if (studio->painter.list.any_blended) {
        draw_blended(&studio->painter, pass);
    }
}

// Draws the solid items unshaded if that will save more than it takes.
static bool sift(struct studio *studio, const struct camera *camera)
{
    struct painter *painter = &studio->painter;
    if (!painter->drawer.culler.kernel || painter->list.params.multisampled ||
        !sieve_pays(&painter->batches, camera)) {
        return false;
    }
    picture_draw_labels(studio, camera);
    sieve_read(&painter->drawer.sieve, &painter->batches, camera);
    return true;
}

// One instant. Returns the image that holds it: ROLE_PICTURE if it is finished already.
static enum role draw_instant(struct studio *studio, const struct picture *picture,
                              const struct screen *screen)
{
    const struct quality *quality = picture->quality;
    const struct draw_list *list = &studio->painter.list;
    bool multisampled = quality->antialias == ANTIALIAS_MSAA;
    bool nearby = quality->occlusion.on || quality->indirect.on;
    struct variant pass = set_light(studio, screen, picture->bounds);
    painter_plan(&studio->painter, &(struct list_params){screen->camera, PURPOSE_COLOR,
                                                         multisampled, .bounds = picture->bounds});

    // No sample of a multisampled image is at the pixel's centre, so labels never come from one.
    bool labels = picture->labels_drawn && !multisampled && !quality->blur.on &&
                  !list->any_blended && !list->any_unlabelled;
    if (sift(studio, screen->camera) && labels) {
        picture->labels_drawn(picture->context);
        labels = false;
    }
    bool hdr = multisampled || nearby || quality->blur.on || quality->bloom.on ||
               list->any_blended || picture->unfinished;
    pass.features |= FEATURE_COLOR | (labels ? FEATURE_LABELS : 0) | (hdr ? FEATURE_HDR : 0) |
                     (nearby ? FEATURE_AMBIENT_SHARE : 0) |
                     (quality->indirect.on ? FEATURE_ALBEDO : 0);
    pass.tone_mapping = hdr ? TONE_NONE : pass.tone_mapping;
    struct layout layout = {screen->camera->width,
                            screen->camera->height,
                            multisampled,
                            {hdr ? ROLE_LIGHT : ROLE_PICTURE, labels ? ROLE_LABELS : ROLE_NONE,
                             quality->indirect.on ? ROLE_ALBEDO : ROLE_NONE, ROLE_DEPTH}};
    draw_layers(studio, screen, &layout, &pass);
    if (labels) {
        picture->labels_drawn(picture->context);
    }
    if (multisampled) {
        targets_resolve(&studio->targets, &layout, nearby);
    }
    return nearby ? screen_add_nearby_light(screen, ROLE_LIGHT) : layout.roles[ATTACH_COLOR];
}

enum role picture_draw(struct studio *studio, const struct picture *picture)
{
    const struct motion_blur *blur = &picture->quality->blur;
    struct camera camera = *picture->camera;
    struct screen screen = {&studio->painter, &studio->targets, &camera, picture->quality,
                            picture->bounds->no_environment};
    studio->painter.models.trilinear = picture->quality->antialias != ANTIALIAS_NONE;
    enum role result = ROLE_NONE;
    for (int sample = 0; sample < (blur->on ? blur->samples : 1); sample++) {
        double delay = blur->on ? ((sample + 0.5) / blur->samples - 0.5) * blur->shutter : 0;
        if (blur->on) {
            struct affine drift =
                frame_drift(vec3_from_doubles(blur->velocity), vec3_from_doubles(blur->spin),
                            affine_column(&picture->camera->pose, 3), delay);
            camera.pose = affine_multiply(&drift, &picture->camera->pose);
        }
        painter_set_frame(&studio->painter, picture->snapshot, delay);
        result = draw_instant(studio, picture, &screen);
        result = blur->on ? screen_accumulate(&screen, result, sample) : result;
    }
    if (result != ROLE_PICTURE && !picture->unfinished) {
        result = screen_finish(&screen, result);
    }
    return picture->quality->antialias == ANTIALIAS_FXAA ? screen_smooth(&screen, result) : result;
}
