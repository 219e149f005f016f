#include "worker/jobs/capture_pipeline.h"

#include "core/base/random.h"
#include "worker/labels/flow.h"
#include "worker/layers/layers.h"
#include "worker/sensor/flaws.h"
#include "worker/sensor/stereo.h"

static enum pass range_pass(const struct camera *camera)
{
    return lens_is_wide(camera) ? PASS_DISTANCE : PASS_DEPTH;
}

unsigned capture_pipeline_passes(const struct job *job)
{
    unsigned passes = job->format.passes,
             ranges = 1u << PASS_DEPTH | 1u << range_pass(&job->camera);
    passes |= pass_is_in(passes, PASS_RGB_NOISY) ? 1u << PASS_RGB : 0;
    ranges |= job->format.noise.sensor == SENSOR_LIDAR ? 1u << PASS_INTENSITY : 0;
    passes |= pass_is_in(passes, PASS_DEPTH_NOISY) ? ranges : 0;
    passes |= job->format.object_info != OBJECTS_NONE ? 1u << PASS_INSTANCE : 0;
    if ((passes & PASSES_SEEN) || (job->has_portals && job->format.object_info != OBJECTS_NONE)) {
        passes |= PASSES_SEEN | 1u << PASS_INSTANCE | 1u << PASS_DEPTH;
    }
    return passes | (job->format.object_info == OBJECTS_AMODAL ? 1u << PASS_DEPTH : 0);
}

static struct noise_picture picture_of(const struct camera *camera, const uint8_t *rgb)
{
    return (struct noise_picture){camera->width, camera->height, camera->cx, camera->cy, rgb};
}

static void add_noise(const struct job *job, const struct derived_images *derived)
{
    const struct camera *camera = &job->camera;
    const struct noise *noise = &job->format.noise;
    void *const *images = derived->passes;
    if (images[PASS_RGB_NOISY]) {
        struct noise_picture clean = picture_of(camera, images[PASS_RGB]);
        FASTEST(noise_add_to_picture)(noise, &clean, images[PASS_RGB_NOISY]);
    }
    if (derived->grid_facing) {
        const struct stereo_view clean = {
            camera->width,      camera->height,          camera->fx,
            images[PASS_DEPTH], derived->grid_matchable, derived->grid_facing};
        FASTEST(stereo_measure)(noise, &clean, images[PASS_DEPTH_NOISY]);
    } else if (images[PASS_DEPTH_NOISY]) {
        struct noise_depth clean = {
            .width = camera->width,
            .height = camera->height,
            .focal = camera->fx,
            .range = images[range_pass(camera)],
            .depth = images[PASS_DEPTH],
            .facing = derived->facing,
            .intensity = noise->sensor == SENSOR_LIDAR ? images[PASS_INTENSITY] : NULL};
        FASTEST(noise_add_to_depth)(noise, &clean, images[PASS_DEPTH_NOISY]);
    }
}

// The same regions bring nothing new a second time, so this leaves the frame's tracers sound.
static const struct frame *frame_of(const struct capture_pipeline *pipeline, uint64_t snapshot,
                                    const struct camera *camera)
{
    struct evaluator *evaluator = pipeline->params.evaluator;
    struct frame *frame = frame_cache_get(&evaluator->frames, &evaluator->models,
                                          evaluator_snapshot(evaluator, snapshot), 0,
                                          affine_column(&camera->pose, 3));
    ARRAY_EACH (pipeline->regions, region) {
        outdoors_reach(frame, &evaluator->tiles, region);
    }
    return frame;
}

static void find_regions(struct capture_pipeline *pipeline, const struct job *job)
{
    const uint8_t *arena = pipeline->params.evaluator->models.arena;
    const struct snapshot *snapshot = evaluator_snapshot(pipeline->params.evaluator, job->snapshot);
    bool flows = job->format.passes & PASSES_FLOW;
    pipeline->regions.count = 0;
    if (snapshot->terrain_count > 0 || job->has_portals || flows) {
        sightlines_add(&pipeline->regions, arena, snapshot, &job->camera,
                       capture_pipeline_passes(job) & PASSES_SEEN);
    }
    if (flows) {
        sightlines_add(&pipeline->regions, arena, snapshot, &job->flow_camera, false);
    }
}

static struct tracer *past_tracer(void *context, uint64_t snapshot)
{
    struct capture_pipeline *pipeline = context;
    ARRAY_EACH (pipeline->past_tracers, tracer) {
        if ((*tracer)->frame->snapshot ==
            evaluator_snapshot(pipeline->params.evaluator, snapshot)) {
            return *tracer;
        }
    }
    struct tracer *tracer = memory_zeroed(1, sizeof *tracer);
    tracer_set(tracer, frame_of(pipeline, snapshot, pipeline->tracer.camera),
               pipeline->tracer.camera, PURPOSE_LABELS);
    ARRAY_PUSH(pipeline->past_tracers, tracer);
    return tracer;
}

// The caller frees the result's `labels`.
static struct seen_images look_through(struct capture_pipeline *pipeline, const struct job *job,
                                       const struct visibility_buffer *visibility,
                                       void *const images[PASS_COUNT])
{
    size_t pixels = (size_t)job->camera.width * (size_t)job->camera.height;
    if (!images[PASS_BOUNCES]) {
        return (struct seen_images){0};
    }
    struct seen_images seen = {
        .instance =
            memcpy(images[PASS_SEEN_INSTANCE], images[PASS_INSTANCE], pixels * sizeof(uint32_t)),
        .depth = memcpy(images[PASS_SEEN_DEPTH], images[PASS_DEPTH], pixels * sizeof(float)),
        .bounces = memset(images[PASS_BOUNCES], 0, pixels),
        .labels = job->format.object_info != OBJECTS_NONE ? memory_zeroed(pixels, sizeof(uint32_t))
                                                          : NULL};
    FASTEST(seen_follow)(visibility, job, &(struct past_tracers){past_tracer, pipeline}, &seen);
    ARRAY_EACH (pipeline->past_tracers, tracer) {
        tracer_finish(*tracer);
        free(*tracer);
    }
    pipeline->past_tracers.count = 0;
    return seen;
}

static bool describe_scene(struct capture_pipeline *pipeline, const struct job *job,
                           const struct visibility_buffer *visibility,
                           void *const images[PASS_COUNT], struct object_truth *truth,
                           struct error *err)
{
    enum pass depth = images[PASS_DEPTH_NOISY] ? PASS_DEPTH_NOISY : PASS_DEPTH;
    struct object_query query = {
        .visibility = visibility,
        .job = job,
        .rasteriser = &pipeline->rasteriser,
        .shown = {job->camera.width, images[PASS_INSTANCE], images[PASS_DEPTH]},
        .rounded = lens_is_plain(&job->camera) &&
                   (!pipeline->params.backend->any_lens || job->format.simplify_px > 0),
        .depths = images[depth],
        .depth_unit = job->format.encodings[depth] == ENCODING_PNG ? job->format.depth_unit : 0,
        .seen = look_through(pipeline, job, visibility, images)};
    bool ok = job->format.object_info == OBJECTS_NONE || objects_describe(&query, truth, err);
    free(query.seen.labels);
    return ok;
}

// NULL if it has nothing to fill.
static const struct visibility_sink *sink_of(const struct label_images *labels)
{
    return labels->depth || labels->instance || labels->instance_color || labels->samples ||
                   labels->derive
               ? &labels->sink
               : NULL;
}

// The picture and the visibility.
static void draw(struct capture_pipeline *pipeline, const struct job *job,
                 const struct job_results *results, struct report *report)
{
    struct backend *backend = pipeline->params.backend;
    struct evaluator *evaluator = pipeline->params.evaluator;
    const struct layers layers = {.backend = backend,
                                  .arena = evaluator->models.arena,
                                  .job = job,
                                  .frames = pipeline->params.frames,
                                  .target_seconds = report->target_seconds,
                                  .err = &report->error};
    const struct rays *rays = &results->direct.labels.rays;
    const bool labels = backend->any_lens || lens_is_plain(&job->camera);
    const struct visibility_sink *sinks[] = {sink_of(&results->direct.labels),
                                             sink_of(&results->by_proxy)};
    uint8_t *rgb = results->images[PASS_RGB];
    if (rgb && job_is_photo(job)) {
        path_tracer_develop(job, rays, pipeline->params.frames, rgb, &report->error);
    } else if (rgb && rays->directions && !backend->any_lens) {
        layers_draw_lens(&layers, rays, rgb);
    } else if (rgb) {
        layers_draw_portals(&layers, rays, (struct color_target){.rgb = rgb},
                            labels ? sinks[0] : NULL);
        sinks[0] = labels ? NULL : sinks[0];
    }
    for (int proxies = 0; proxies < 2; proxies++) {
        const struct view view = {.snapshot = evaluator_snapshot(evaluator, job->snapshot),
                                  .camera = &job->camera,
                                  .rays = rays->directions ? rays : NULL,
                                  .visibility = sinks[proxies],
                                  .proxies = proxies};
        if (view.visibility && labels) {
            backend->draw(backend, &view, 1);
        } else if (view.visibility) {
            rasteriser_label(&pipeline->rasteriser, evaluator, &view);
        }
    }
    if (report->error.code == ERROR_NONE && (rgb || labels)) {
        backend->check(backend, &report->error);
    }
}

static void blacken_blind_spots(const struct rays *rays, uint8_t *rgb)
{
    struct ray ray;
    for (int y = 0; rays->directions && y < rays->camera->height; y++) {
        for (int x = 0; x < rays->camera->width; x++, rgb += 3) {
            if (!rays_at(rays, x, y, &ray)) {
                memset(rgb, 0, 3);
            }
        }
    }
}

// Or a series of captures would carry one pattern, which a detector could learn. Rounding keeps a
// pose that was worked out on another machine the same.
static uint64_t noise_draw_at(const struct affine *pose, uint64_t draw)
{
    for (int i = 0; i < 12; i++) {
        draw = random_mix(draw + RANDOM_STEP) ^ (uint64_t)llround(pose->m[i / 4][i % 4] * 0x1p16);
    }
    return draw;
}

static bool add_flaws(const struct job *job, const struct job_results *results, struct error *err)
{
    uint8_t *rgb = results->images[PASS_RGB];
    if (!rgb || !job->quality.flaws.on) {
        return true;
    }
    const struct noise_picture picture = picture_of(&job->camera, rgb);
    const uint64_t draw = noise_draw_at(&job->camera.pose, job->format.noise.draw);
    const bool ok = FASTEST(flaws_apply)(&job->quality, draw, &picture, rgb, err);
    blacken_blind_spots(&results->direct.labels.rays, rgb);
    return ok;
}

// Fills all that follows from the visibility.
static bool derive(struct capture_pipeline *pipeline, const struct job *job,
                   struct job_results *results, struct error *err)
{
    void *const *images = results->images;
    const struct camera *camera = &job->camera;
    const struct visibility_buffer *visibility =
        &(struct visibility_buffer){.camera = camera,
                                    .rays = results->direct.labels.rays,
                                    .tracer = &pipeline->tracer,
                                    .samples = results->direct.labels.samples,
                                    .ranges = results->direct.ranges};
    unsigned passes = job->format.passes;
    if (results->label_overflow) {
        return error_fail(
            err, ERROR_LIMIT_EXCEEDED,
            "a label beyond number 65535 does not fit the 16 bits of 'semantic'; give "
            "the world a shorter list of 'labels'");
    }
    add_noise(job, &results->direct);
    if (!output_needs_frame(&job->format)) {
        return true;
    }
    if (results->deferred) {
        evaluator_begin_job(pipeline->params.evaluator, job);
    }
    find_regions(pipeline, job);
    tracer_set(visibility->tracer, frame_of(pipeline, job->snapshot, camera), camera,
               PURPOSE_LABELS);
    if (passes & PASSES_FLOW) {
        const struct frame *other = frame_of(pipeline, job->flow_snapshot, &job->flow_camera);
        tracer_set(&pipeline->flow_tracer, other, &job->flow_camera, PURPOSE_LABELS);
        FASTEST(flow_fill)
        (visibility, &pipeline->flow_tracer, images[PASS_FLOW], images[PASS_FLOW_VISIBLE]);
    }
    return describe_scene(pipeline, job, visibility, images, &results->truth, err);
}

static void aim_labels(const struct capture_pipeline *pipeline, const struct job *job,
                       struct rays rays, struct job_results *results)
{
    struct label_images *direct = &results->direct.labels;
    *direct = results->by_proxy =
        (struct label_images){.sink.take = FASTEST(resolve_labels), .rays = rays};
    direct->depth = results->images[PASS_DEPTH];
    direct->instance = results->images[PASS_INSTANCE];
    bool proxy_mode = evaluator_snapshot(pipeline->params.evaluator, job->snapshot)->proxy_mode;
    (proxy_mode ? &results->by_proxy : direct)->instance_color =
        results->images[PASS_INSTANCE_COLOR];

    size_t pixels = (size_t)job->camera.width * (size_t)job->camera.height;
    unsigned passes = capture_pipeline_passes(job);
    bool follows = passes & (PASSES_FLOW | PASSES_SEEN);
    struct derived_images *derived = &results->direct;
    derived->passes = results->images;
    derived->label_overflow = &results->label_overflow;
    direct->samples = follows ? memory_resize(NULL, pixels, sizeof *direct->samples) : NULL;
    derived->ranges = follows ? memory_resize(NULL, pixels, sizeof *derived->ranges) : NULL;
    derived->facing = derived->grid_facing = derived->grid_matchable = NULL;
    if (pass_is_in(passes, PASS_DEPTH_NOISY) && job->format.noise.sensor == SENSOR_STEREO) {
        size_t nodes = (size_t)surface_grid_nodes(job->camera.width) *
                       (size_t)surface_grid_nodes(job->camera.height);
        derived->grid_facing = memory_zeroed(2 * nodes + SURFACE_GRID_PADDING, sizeof(float));
        derived->grid_matchable = derived->grid_facing + nodes;
    } else if (pass_is_in(passes, PASS_DEPTH_NOISY) && job->format.noise.grazing_deg < 90) {
        derived->facing = memory_resize(NULL, pixels, sizeof *derived->facing);
    }
    if ((passes & PASSES_DERIVED) || derived->ranges || derived->facing || derived->grid_facing) {
        direct->derive = FASTEST(passes_derive);
    }
}

// A frame can be made again, but not with the same tiles on it.
bool capture_pipeline_can_defer(const struct capture_pipeline *pipeline, const struct job *job)
{
    const struct pipeline_params *params = &pipeline->params;
    return job->camera.width * job->camera.height <= params->backend->most_deferred_pixels &&
           lens_is_plain(&job->camera) && job->film.picture == 0 &&
           !(output_needs_frame(&job->format) &&
             evaluator_snapshot(params->evaluator, job->snapshot)->terrain_count > 0);
}

void capture_pipeline_draw(struct capture_pipeline *pipeline, const struct job *job,
                           struct job_results *results, struct report *report)
{
    struct rays rays;
    if (!rays_get(&pipeline->rays, &job->camera, &rays, &report->error)) {
        return;
    }
    if (job->film.tiles > 0) {
        path_tracer_expose(&pipeline->paths, &pipeline->params.evaluator->models, job, &rays,
                           pipeline->params.frames, report);
        return;
    }
    pipeline->rasteriser.exhaustive = pipeline->params.exhaustive;
    evaluator_begin_job(pipeline->params.evaluator, job);
    aim_labels(pipeline, job, rays, results);
    if (job->quality.flaws.on) {
        struct job unclipped = *job;
        unclipped.quality.tone_mapping = FLAWS_TRANSFER;
        draw(pipeline, &unclipped, results, report);
    } else {
        draw(pipeline, job, results, report);
    }
    evaluator_end_job(pipeline->params.evaluator, report);
}

void capture_pipeline_finish(struct capture_pipeline *pipeline, const struct job *job,
                             struct job_results *results, struct report *report)
{
    if (report->error.code == ERROR_NONE && job->film.tiles == 0 &&
        add_flaws(job, results, &report->error)) {
        derive(pipeline, job, results, &report->error);
        if (!results->deferred) {
            evaluator_end_job(pipeline->params.evaluator, report);
        }
    }
    free(results->direct.labels.samples);
    free(results->direct.facing);
    free(results->direct.grid_facing);
    free(results->direct.ranges);
}

size_t capture_pipeline_bytes(const struct capture_pipeline *pipeline)
{
    return ray_cache_bytes(&pipeline->rays) + rasteriser_bytes(&pipeline->rasteriser) +
           tracer_bytes(&pipeline->tracer) + tracer_bytes(&pipeline->flow_tracer) +
           path_tracer_bytes(&pipeline->paths);
}

void capture_pipeline_release(struct capture_pipeline *pipeline)
{
    path_tracer_release(&pipeline->paths);
    ray_cache_release(&pipeline->rays);
    rasteriser_release(&pipeline->rasteriser);
    tracer_finish(&pipeline->tracer);
    tracer_finish(&pipeline->flow_tracer);
    free(pipeline->past_tracers.items);
    free(pipeline->regions.items);
    *pipeline = (struct capture_pipeline){.params = pipeline->params};
}
