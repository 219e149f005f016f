#include "render/renderer.h"

#include <GLES3/gl31.h>

#include "render/draw.h"
#include "render/resolve.h"
#include "render/targets.h"

// Pixels read back at a time: few enough to stay in the cache, or to keep a GPU's round trips few.
enum { SOFTWARE_BAND = 1 << 15, HARDWARE_BAND = 1 << 22 };

struct renderer {
    struct models models;
    struct targets targets;
    struct draw_list list;
    struct ties ties;
    struct batches batches;
    struct drawer drawer;
    int band_pixels;
    ARRAY(uint32_t) band;
};

struct renderer *renderer_create(const struct device *device, enum culling culling,
                                 const uint8_t *arena)
{
    struct renderer *renderer = memory_zeroed(1, sizeof *renderer);
    renderer->models = (struct models){.arena = arena, .longest_texture = device->longest_texture};
    renderer->band_pixels = device->info.software ? SOFTWARE_BAND : HARDWARE_BAND;
    renderer->drawer.software = device->info.software;
    renderer->drawer.programs.clip_control = device->clip_control;
    cull_init(&renderer->drawer.culler, culling, device->info.software, device->subpixel_bits);
    drawer_init(&renderer->drawer);
    return renderer;
}

void renderer_destroy(struct renderer *renderer)
{
    drawer_finish(&renderer->drawer);
    batches_finish(&renderer->batches);
    ties_finish(&renderer->ties);
    targets_trim(&renderer->targets, 0);
    models_finish(&renderer->models);
    free(renderer->list.items.items);
    free(renderer->band.items);
    free(renderer);
}

static bool check_driver(struct error *err)
{
    GLenum fault = glGetError();
    if (fault == GL_OUT_OF_MEMORY) {
        return error_fail(err, ERROR_RENDER_FAILED, "the driver is out of memory");
    }
    return fault == GL_NO_ERROR ||
           error_fail(err, ERROR_RENDER_FAILED, "the driver reports error 0x%04x", fault);
}

static int band_rows(struct renderer *renderer, const struct camera *camera)
{
    int rows = MIN(MAX(renderer->band_pixels / camera->width, 1), camera->height);
    ARRAY_RESERVE(renderer->band, 4 * (size_t)rows * (size_t)camera->width);
    return rows;
}

static void read_color(struct renderer *renderer, const struct camera *camera, uint8_t *rgb)
{
    size_t width = (size_t)camera->width;
    glReadBuffer(GL_COLOR_ATTACHMENT0);
    for (int row = 0, step = band_rows(renderer, camera); row < camera->height; row += step) {
        int rows = MIN(step, camera->height - row);
        glReadPixels(0, row, camera->width, rows, GL_RGBA, GL_UNSIGNED_BYTE, renderer->band.items);
        resolve_color((const uint8_t *)renderer->band.items, width * (size_t)rows,
                      rgb + 3 * width * (size_t)row);
    }
}

static bool read_labels(struct renderer *renderer, const struct camera *camera,
                        const struct label_images *images, struct error *err)
{
    glReadBuffer(GL_COLOR_ATTACHMENT1);
    // Every driver can give four channels, and most can give just the two.
    GLint format = 0, type = 0;
    glGetIntegerv(GL_IMPLEMENTATION_COLOR_READ_FORMAT, &format);
    glGetIntegerv(GL_IMPLEMENTATION_COLOR_READ_TYPE, &type);
    bool pairs = format == GL_RG_INTEGER && type == GL_UNSIGNED_INT;
    for (int row = 0, step = band_rows(renderer, camera); row < camera->height; row += step) {
        struct label_band band = {renderer->band.items, pairs ? 2 : 4, row,
                                  MIN(step, camera->height - row)};
        glReadPixels(0, row, camera->width, band.rows, pairs ? GL_RG_INTEGER : GL_RGBA_INTEGER,
                     GL_UNSIGNED_INT, renderer->band.items);
        if (!check_driver(err)) {
            return false;
        }
        resolve_labels(&band, renderer->batches.sequence.items, camera, images);
    }
    return true;
}

static bool draw_pass(struct renderer *renderer, const struct snapshot *snapshot,
                      const struct camera *camera, enum annotator annotator, uint8_t *rgb,
                      const struct label_images *images, struct error *err)
{
    bool labels = images->depth || images->instance || images->instance_color;
    if (!rgb && !labels) {
        return true;
    }
    draw_list_fill(&renderer->list, &renderer->models, snapshot, camera, annotator);
    ties_find(&renderer->ties, &renderer->list, camera);
    batches_plan(&renderer->batches, &renderer->list, camera);
    struct drawing drawing = {.camera = camera,
                              .environment = &snapshot->environment,
                              .models = &renderer->models,
                              .batches = &renderer->batches,
                              .ties = &renderer->ties,
                              .color = rgb != NULL,
                              .labels = labels};
    if (!drawer_draw(&renderer->drawer, &drawing, err)) {
        return false;
    }
    if (rgb) {
        read_color(renderer, camera, rgb);
    }
    return (!labels || read_labels(renderer, camera, images, err)) && check_driver(err);
}

bool renderer_draw(struct renderer *renderer, uint64_t offset, const struct camera *camera,
                   void *const images[PASS_COUNT], struct error *err)
{
    const struct snapshot *snapshot = (const struct snapshot *)(renderer->models.arena + offset);
    struct label_images direct = {images[PASS_DEPTH], images[PASS_INSTANCE], NULL}, by_proxy = {0};
    (snapshot->proxy_mode ? &by_proxy : &direct)->instance_color = images[PASS_INSTANCE_COLOR];
    return targets_bind(&renderer->targets, camera->width, camera->height, err) &&
           draw_pass(renderer, snapshot, camera, ANNOTATOR_DIRECT, images[PASS_RGB], &direct,
                     err) &&
           draw_pass(renderer, snapshot, camera, ANNOTATOR_PROXY, NULL, &by_proxy, err);
}

uint64_t renderer_setups(const struct renderer *renderer)
{
    return renderer->drawer.uploads + renderer->drawer.programs.count + renderer->targets.created;
}

void renderer_forget_model(struct renderer *renderer, uint64_t model)
{
    models_forget(&renderer->models, model);
}

void renderer_sweep(struct renderer *renderer)
{
    models_sweep(&renderer->models);
    if (!renderer->models.loaded) {
        targets_trim(&renderer->targets, 0);
        cull_release(&renderer->drawer.culler);
    }
}
