#include "worker/gl/renderer.h"

#include <GLES3/gl31.h>

#include "common/camera/faces.h"
#include "worker/gl/fine/probe.h"
#include "worker/gl/lighting.h"
#include "worker/gl/readback.h"
#include "worker/layers/portal_views.h"

enum { SPARE_TARGETS_BYTES = 64 << 20 };

struct renderer {
    struct studio studio;
    struct views views;
    struct readback readback;
};

// Label passes that are still to be filled.
struct labelling {
    struct renderer *renderer;
    const struct camera *camera;
    struct label_images images;
    struct visibility_sample *samples;
};

struct renderer *renderer_create(struct device *device, enum culling culling, const uint8_t *arena,
                                 uint8_t *frames)
{
    struct renderer *renderer = memory_zeroed(1, sizeof *renderer);
    struct studio *studio = &renderer->studio;
    struct drawer *drawer = &studio->painter.drawer;
    renderer->readback = (struct readback){
        device, &studio->painter,
        .resolve = culling == CULLING_PORTABLE ? resolve_labels_portable : FASTEST(resolve_labels)};
    renderer->views = (struct views){studio, device, .frames = frames};
    studio->painter.models =
        (struct models){.arena = arena, .longest_texture = device->longest_texture};
    drawer->software = device->info.software;
    drawer->programs.clip_control = device->clip_control;
    cull_init(&drawer->culler, culling, !device->info.as_gpu, device->subpixel_bits);
    drawer_init(drawer);
    targets_init(&studio->targets, device->half_float_samples);
    studio->shadows.longest_side = device->info.longest_side;
    glGenBuffers(1, &studio->frame_buffer);
    glBindBufferBase(GL_UNIFORM_BUFFER, 0, studio->frame_buffer);
    lighting_reserve();
    if (drawer->culler.kernel && culling != CULLING_PORTABLE) {
        fine_probe(studio);
    }
    return renderer;
}

void renderer_destroy(struct renderer *renderer)
{
    struct studio *studio = &renderer->studio;
    struct painter *painter = &studio->painter;
    glDeleteBuffers(1, &studio->frame_buffer);
    environments_finish(&studio->environments);
    shadows_release(&studio->shadows);
    targets_finish(&studio->targets);
    drawer_finish(&painter->drawer);
    batches_finish(&painter->batches);
    coplanar_finish(&painter->coplanar);
    frame_cache_clear(&painter->frame_cache);
    tiles_clear(&painter->tiles);
    models_finish(&painter->models);
    free(painter->list.items.items);
    readback_release(&renderer->readback);
    free(renderer);
}

bool renderer_is_sound(struct renderer *renderer)
{
    return device_is_sound(renderer->readback.device) && !renderer->studio.targets.incomplete &&
           renderer->studio.painter.drawer.programs.failure.code == ERROR_NONE;
}

// A driver that is out of memory, or reset, also refuses shaders and layouts.
static bool check(struct renderer *renderer, struct error *err)
{
    const struct device *device = renderer->readback.device;
    if (renderer_is_sound(renderer)) {
        return true;
    }
    bool grave = device->fault == GL_OUT_OF_MEMORY || device->fault == DEVICE_LOST;
    if (!grave && renderer->studio.targets.incomplete) {
        return error_fail(err, ERROR_RENDER_FAILED,
                          "the driver cannot draw into images of this size and kind");
    }
    *err = renderer->studio.painter.drawer.programs.failure;
    return (grave || err->code == ERROR_NONE) && device_explain_fault(device, err);
}

static bool check_picture(struct renderer *renderer, struct error *err)
{
    const struct render_targets *targets = &renderer->studio.targets;
    return check(renderer, err) &&
           (!targets->makeshift ||
            error_fail(err, ERROR_RENDER_FAILED, "the driver cannot draw into %s",
                       targets->half_float_samples == 0
                           ? "half floats, which transparency and most effects need"
                           : "multisampled half floats; try FXAA"));
}

static void read_color(struct renderer *renderer, const struct camera *camera, uint8_t *rgb)
{
    readback_read(&renderer->readback, &(struct destination){camera, .rgb = rgb});
}

static void read_labels(void *context)
{
    struct labelling *labelling = context;
    readback_read(&labelling->renderer->readback,
                  &(struct destination){labelling->camera, .labels = labelling->images,
                                        .samples = labelling->samples});
    labelling->images = (struct label_images){0};
    labelling->samples = NULL;
}

static bool is_wanted(const struct labelling *labelling)
{
    const struct label_images *images = &labelling->images;
    return images->depth || images->instance || images->instance_color || labelling->samples;
}

static void draw_labels(struct labelling *labelling, const struct snapshot *snapshot,
                        enum purpose purpose)
{
    struct studio *studio = &labelling->renderer->studio;
    const struct camera *camera = labelling->camera;
    if (!is_wanted(labelling)) {
        return;
    }
    painter_set_frame(&studio->painter, snapshot, 0);
    painter_plan(&studio->painter, &(struct list_params){.camera = camera, .purpose = purpose});
    picture_draw_labels(studio, camera);
    read_labels(labelling);
}

bool renderer_draw(struct renderer *renderer, const struct job *job, void *const images[PASS_COUNT],
                   struct visibility_sample *samples, struct error *err)
{
    struct studio *studio = &renderer->studio;
    const struct snapshot *snapshot = (const void *)(studio->painter.models.arena + job->snapshot);
    struct labelling direct = {
        renderer, &job->camera, {images[PASS_DEPTH], images[PASS_INSTANCE], NULL}, samples};
    struct labelling by_proxy = {renderer, &job->camera, {0}, NULL};
    (snapshot->proxy_mode ? &by_proxy : &direct)->images.instance_color =
        images[PASS_INSTANCE_COLOR];

    if (images[PASS_RGB]) {
        views_draw(&renderer->views,
                   (struct picture){snapshot, &job->camera,
                                    .labels_drawn = is_wanted(&direct) ? read_labels : NULL,
                                    .context = &direct});
        read_color(renderer, &job->camera, images[PASS_RGB]);
    }
    draw_labels(&direct, snapshot, PURPOSE_LABELS);
    draw_labels(&by_proxy, snapshot, PURPOSE_PROXIES);
    return check_picture(renderer, err);
}

static void draw_faces(struct renderer *renderer, struct picture picture, const struct rays *rays,
                       uint8_t *rgb)
{
    struct lens_face faces[LENS_FACES];
    faces_plan(rays, renderer->views.device->info.longest_side, faces);
    for (struct lens_face *face = faces; face < faces + LENS_FACES; face++) {
        const struct camera *camera = picture.camera = &face->camera;
        if (camera->width > 0) {
            face->rgba = memory_resize(NULL, (size_t)camera->width * (size_t)camera->height, 4);
            views_draw(&renderer->views, picture);
            targets_download(camera->width, 0, camera->height, targets_set_source(ATTACH_COLOR),
                             face->rgba);
        }
    }
    faces_resample(rays, faces, rgb);
    for (int i = 0; i < LENS_FACES; i++) {
        free(faces[i].rgba);
    }
}

bool renderer_draw_lens(struct renderer *renderer, const struct job *job, const struct rays *rays,
                        uint8_t *rgb, struct error *err)
{
    struct studio *studio = &renderer->studio;
    struct picture picture = {(const void *)(studio->painter.models.arena + job->snapshot),
                              .camera = &job->camera};

    if (rays->directions) {
        draw_faces(renderer, picture, rays, rgb);
    } else {
        views_draw(&renderer->views, picture);
        read_color(renderer, &job->camera, rgb);
    }
    return check_picture(renderer, err);
}

const struct frame *renderer_frame(struct renderer *renderer, uint64_t snapshot,
                                   const struct camera *camera, const struct region *regions,
                                   size_t count)
{
    struct painter *painter = &renderer->studio.painter;
    struct frame *frame = frame_cache_get(&painter->frame_cache, &painter->models,
                                          (const void *)(painter->models.arena + snapshot), 0,
                                          affine_column(&camera->pose, 3));
    for (size_t i = 0; i < count; i++) {
        outdoors_reach(frame, &painter->tiles, &regions[i]);
    }
    return frame;
}

bool renderer_end_job(struct renderer *renderer, struct report *report)
{
    const struct tile_cache *tiles = &renderer->studio.painter.tiles;
    if (renderer->readback.deferred) {
        readback_send(&renderer->readback);
    }
    report->tiles_loaded = tiles->loaded;
    report->loaded_box = tiles->loaded_box;
    report->terrain_bytes = tiles->bytes;
    return !tiles->overrun ||
           error_fail(&report->error, ERROR_LIMIT_EXCEEDED,
                      "the terrain and the instances in view need more than %zu MB (--terrain-mb); "
                      "bring the camera's 'far' closer",
                      tiles->limit >> 20);
}

void renderer_begin_job(struct renderer *renderer, const struct job *job, struct report *report)
{
    renderer->readback.deferred = renderer_defers(renderer, job);
    renderer->views.job = job;
    renderer->views.target_seconds = report->target_seconds;
    renderer->studio.painter.viewer = affine_column(&job->camera.pose, 3);
    renderer->studio.painter.simplify_px = job->format.simplify_px;
    frame_cache_begin_job(&renderer->studio.painter.frame_cache);
    tiles_begin_job(&renderer->studio.painter.tiles, job->terrain_bytes);
    targets_begin_picture(&renderer->studio.targets, SPARE_TARGETS_BYTES);
}

bool renderer_defers(const struct renderer *renderer, const struct job *job)
{
    return readback_defers(&renderer->readback, job);
}

bool renderer_wait(struct renderer *renderer, double seconds)
{
    return readback_wait(&renderer->readback, seconds);
}

bool renderer_collect(struct renderer *renderer, struct error *err)
{
    readback_collect(&renderer->readback);
    return check(renderer, err);
}

uint64_t renderer_shadow_maps(const struct renderer *renderer)
{
    return renderer->studio.shadows.drawn;
}

uint64_t renderer_setups(const struct renderer *renderer)
{
    const struct studio *studio = &renderer->studio;
    return studio->painter.drawer.uploads + studio->painter.drawer.programs.compiled +
           studio->targets.created + studio->environments.prepared;
}

void renderer_forget_model(struct renderer *renderer, uint64_t model)
{
    frame_cache_clear(&renderer->studio.painter.frame_cache);
    environments_forget(&renderer->studio.environments, model);
    models_forget(&renderer->studio.painter.models, model);
}

bool renderer_sweep(struct renderer *renderer)
{
    struct studio *studio = &renderer->studio;
    frame_cache_clear(&studio->painter.frame_cache);
    models_sweep(&studio->painter.models);
    tiles_sweep(&studio->painter.tiles);
    if (!studio->painter.models.loaded) {
        // The first call keeps what the last picture used.
        targets_begin_picture(&studio->targets, 0);
        targets_begin_picture(&studio->targets, 0);
        readback_release(&renderer->readback);
        shadows_release(&studio->shadows);
        cull_release(&studio->painter.drawer.culler);
        fine_release(&studio->painter.drawer.fine);
    }
    return !studio->painter.models.loaded;
}
