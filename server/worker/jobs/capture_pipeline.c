#include "worker/jobs/capture_pipeline.h"

#include "worker/labels/flow.h"
#include "worker/labels/noise.h"
#include "worker/labels/passes.h"

static enum pass range_pass(const struct camera *camera)
{
    return lens_is_wide(camera) ? PASS_DISTANCE : PASS_DEPTH;
}

unsigned capture_pipeline_passes(const struct job *job)
{
    unsigned passes = job->format.passes,
             ranges = 1u << PASS_DEPTH | 1u << range_pass(&job->camera);
    passes |= pass_is_in(passes, PASS_RGB_NOISY) ? 1u << PASS_RGB : 0;
    passes |= pass_is_in(passes, PASS_DEPTH_NOISY) ? ranges : 0;
    passes |= job->format.object_info != OBJECTS_NONE ? 1u << PASS_INSTANCE : 0;
    if ((passes & PASSES_SEEN) || (job->has_portals && job->format.object_info != OBJECTS_NONE)) {
        passes |= PASSES_SEEN | 1u << PASS_INSTANCE | 1u << PASS_DEPTH;
    }
    return passes | (job->format.object_info == OBJECTS_AMODAL ? ranges : 0);
}

static void add_noise(const struct job *job, void *const images[PASS_COUNT], const float *facing)
{
    const struct camera *camera = &job->camera;
    if (images[PASS_RGB_NOISY]) {
        struct noise_picture clean = {camera->width, camera->height, camera->cx, camera->cy,
                                      images[PASS_RGB]};
        noise_add_to_picture(&job->format.noise, &clean, images[PASS_RGB_NOISY]);
    }
    if (images[PASS_DEPTH_NOISY]) {
        struct noise_depth clean = {camera->width,      camera->height,
                                    camera->fx,         images[range_pass(camera)],
                                    images[PASS_DEPTH], facing};
        noise_add_to_depth(&job->format.noise, &clean, images[PASS_DEPTH_NOISY]);
    }
}

// The same regions bring nothing new a second time, so this leaves the frame's tracers sound.
static const struct frame *frame_of(const struct capture_pipeline *pipeline, uint64_t snapshot,
                                    const struct camera *camera)
{
    return renderer_frame(pipeline->renderer, snapshot, camera, pipeline->regions.items,
                          pipeline->regions.count);
}

static void find_regions(struct capture_pipeline *pipeline, const struct job *job)
{
    const struct snapshot *snapshot = (const void *)(pipeline->arena + job->snapshot);
    bool flows = job->format.passes & PASSES_FLOW;
    pipeline->regions.count = 0;
    if (snapshot->terrain_count > 0 || job->has_portals || flows) {
        sightlines_add(&pipeline->regions, pipeline->arena, snapshot, &job->camera,
                       capture_pipeline_passes(job) & PASSES_SEEN);
    }
    if (flows) {
        sightlines_add(&pipeline->regions, pipeline->arena, snapshot, &job->flow_camera, false);
    }
}

static struct tracer *past_tracer(void *context, uint64_t snapshot)
{
    struct capture_pipeline *pipeline = context;
    ARRAY_EACH (pipeline->past_tracers, tracer) {
        if ((const uint8_t *)(*tracer)->frame->snapshot == pipeline->arena + snapshot) {
            return *tracer;
        }
    }
    struct tracer *tracer = memory_zeroed(1, sizeof *tracer);
    tracer_set(tracer, frame_of(pipeline, snapshot, pipeline->tracer.camera), pipeline->arena,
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
        memcpy(images[PASS_SEEN_INSTANCE], images[PASS_INSTANCE], pixels * sizeof(uint32_t)),
        memcpy(images[PASS_SEEN_DEPTH], images[PASS_DEPTH], pixels * sizeof(float)),
        memset(images[PASS_BOUNCES], 0, pixels),
        job->format.object_info != OBJECTS_NONE ? memory_zeroed(pixels, sizeof(uint32_t)) : NULL};
    seen_follow(visibility, &(struct past_tracers){past_tracer, pipeline}, &seen);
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
        visibility,
        job,
        images[PASS_INSTANCE],
        images[range_pass(&job->camera)],
        images[depth],
        job->format.encodings[depth] == ENCODING_PNG ? job->format.depth_unit : 0,
        look_through(pipeline, job, visibility, images)};
    bool ok = job->format.object_info == OBJECTS_NONE || objects_describe(&query, truth, err);
    free(query.seen.labels);
    return ok;
}

// Fills the `passes` that the rasteriser did not, and all that follows from them.
static bool derive(struct capture_pipeline *pipeline, const struct job *job,
                   const struct visibility_buffer *visibility, unsigned passes,
                   void *const images[PASS_COUNT], struct object_truth *truth, struct error *err)
{
    find_regions(pipeline, job);
    const struct frame *frame = frame_of(pipeline, job->snapshot, &job->camera);
    const struct camera *camera = &job->camera;
    bool cast = !lens_is_plain(camera);
    if (cast && frame->snapshot->proxy_mode && pass_is_in(passes, PASS_INSTANCE_COLOR)) {
        tracer_set(visibility->tracer, frame, pipeline->arena, camera, PURPOSE_PROXIES);
        visibility_trace(visibility);
        passes_fill(visibility, 1u << PASS_INSTANCE_COLOR, images, NULL, err);
        passes &= ~(1u << PASS_INSTANCE_COLOR);
    }
    tracer_set(visibility->tracer, frame, pipeline->arena, camera, PURPOSE_LABELS);
    if (cast && (passes & ~(unsigned)PASSES_PICTURE)) {
        visibility_trace(visibility);
    }
    float *facing =
        images[PASS_DEPTH_NOISY]
            ? memory_zeroed((size_t)camera->width * (size_t)camera->height, sizeof *facing)
            : NULL;
    bool ok = passes_fill(visibility, passes, images, facing, err);
    if (ok && (passes & PASSES_FLOW)) {
        const struct frame *other = frame_of(pipeline, job->flow_snapshot, &job->flow_camera);
        tracer_set(&pipeline->flow_tracer, other, pipeline->arena, &job->flow_camera,
                   PURPOSE_LABELS);
        flow_fill(visibility, &pipeline->flow_tracer, images[PASS_FLOW], images[PASS_FLOW_VISIBLE]);
    }
    if (ok) {
        add_noise(job, images, facing);
    }
    free(facing);
    return ok && describe_scene(pipeline, job, visibility, images, truth, err);
}

bool capture_pipeline_run(struct capture_pipeline *pipeline, const struct job *job,
                          void *const images[PASS_COUNT], struct object_truth *truth,
                          struct error *err)
{
    const struct camera *camera = &job->camera;
    if (!output_needs_truth(&job->format, camera)) {
        return renderer_draw(pipeline->renderer, job, images, NULL, err);
    }
    struct visibility_buffer visibility = {camera, .tracer = &pipeline->tracer};
    if (!rays_get(&pipeline->rays, camera, &visibility.rays, err)) {
        return false;
    }
    bool plain = lens_is_plain(camera);
    unsigned passes = capture_pipeline_passes(job) & ~(plain ? (unsigned)PASSES_RASTERISED : 0);
    if (passes & ~(unsigned)PASSES_PICTURE) {
        visibility.samples = memory_resize(NULL, (size_t)camera->width * (size_t)camera->height,
                                           sizeof *visibility.samples);
    }
    bool ok =
        plain ? renderer_draw(pipeline->renderer, job, images, visibility.samples, err)
              : !images[PASS_RGB] || renderer_draw_lens(pipeline->renderer, job, &visibility.rays,
                                                        images[PASS_RGB], err);
    ok = ok && derive(pipeline, job, &visibility, passes, images, truth, err);
    free(visibility.samples);
    return ok;
}

void capture_pipeline_release(struct capture_pipeline *pipeline)
{
    ray_cache_release(&pipeline->rays);
    tracer_finish(&pipeline->tracer);
    tracer_finish(&pipeline->flow_tracer);
    free(pipeline->past_tracers.items);
    free(pipeline->regions.items);
    *pipeline = (struct capture_pipeline){pipeline->renderer, .arena = pipeline->arena};
}
