#include "worker/jobs/capture_pipeline.h"

#include "worker/labels/flow.h"
#include "worker/labels/noise.h"
#include "worker/labels/passes.h"

static enum pass range_pass(const struct camera *camera)
{
    return lens_is_wide(camera) ? PASS_DISTANCE : PASS_DEPTH;
}

unsigned frame_maker_passes(const struct job *job)
{
    unsigned passes = job->format.passes,
             ranges = 1u << PASS_DEPTH | 1u << range_pass(&job->camera);
    passes |= pass_is_in(passes, PASS_RGB_NOISY) ? 1u << PASS_RGB : 0;
    passes |= pass_is_in(passes, PASS_DEPTH_NOISY) ? ranges : 0;
    passes |= job->format.object_info != OBJECTS_NONE ? 1u << PASS_INSTANCE : 0;
    if ((passes & PASSES_SEEN) || (job->has_surfaces && job->format.object_info != OBJECTS_NONE)) {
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

// The same regions bring nothing new a second time, so this leaves the stage's tracers sound.
static const struct stage *stage_of(const struct frame_maker *maker, uint64_t snapshot,
                                    const struct camera *camera)
{
    return renderer_stage(maker->renderer, snapshot, camera, maker->regions.items,
                          maker->regions.count);
}

static void find_regions(struct frame_maker *maker, const struct job *job)
{
    const struct snapshot *snapshot = (const void *)(maker->arena + job->snapshot);
    bool flows = job->format.passes & PASSES_FLOW;
    maker->regions.count = 0;
    if (snapshot->terrain_count > 0 || job->has_surfaces || flows) {
        sightlines_add(&maker->regions, maker->arena, snapshot, &job->camera,
                       frame_maker_passes(job) & PASSES_SEEN);
    }
    if (flows) {
        sightlines_add(&maker->regions, maker->arena, snapshot, &job->flow_camera, false);
    }
}

static struct tracer *past_tracer(void *context, uint64_t snapshot)
{
    struct frame_maker *maker = context;
    ARRAY_EACH (maker->past_tracers, tracer) {
        if ((const uint8_t *)(*tracer)->stage->snapshot == maker->arena + snapshot) {
            return *tracer;
        }
    }
    struct tracer *tracer = memory_zeroed(1, sizeof *tracer);
    tracer_set(tracer, stage_of(maker, snapshot, maker->tracer.camera), maker->arena,
               maker->tracer.camera, PURPOSE_LABELS);
    ARRAY_PUSH(maker->past_tracers, tracer);
    return tracer;
}

// The caller frees the result's `labels`.
static struct seen_images look_through(struct frame_maker *maker, const struct job *job,
                                       const struct sight *sight, void *const images[PASS_COUNT])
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
    seen_follow(sight, &(struct past_tracers){past_tracer, maker}, &seen);
    ARRAY_EACH (maker->past_tracers, tracer) {
        tracer_finish(*tracer);
        free(*tracer);
    }
    maker->past_tracers.count = 0;
    return seen;
}

static bool describe_scene(struct frame_maker *maker, const struct job *job,
                           const struct sight *sight, void *const images[PASS_COUNT],
                           struct object_truth *truth, struct error *err)
{
    enum pass depth = images[PASS_DEPTH_NOISY] ? PASS_DEPTH_NOISY : PASS_DEPTH;
    struct census census = {sight,
                            job,
                            images[PASS_INSTANCE],
                            images[range_pass(&job->camera)],
                            images[depth],
                            job->format.encodings[depth] == ENCODING_PNG ? job->format.depth_unit
                                                                         : 0,
                            look_through(maker, job, sight, images)};
    bool ok = job->format.object_info == OBJECTS_NONE || objects_describe(&census, truth, err);
    free(census.seen.labels);
    return ok;
}

// Fills the `passes` that the rasteriser did not, and all that follows from them.
static bool derive(struct frame_maker *maker, const struct job *job, const struct sight *sight,
                   unsigned passes, void *const images[PASS_COUNT], struct object_truth *truth,
                   struct error *err)
{
    find_regions(maker, job);
    const struct stage *stage = stage_of(maker, job->snapshot, &job->camera);
    const struct camera *camera = &job->camera;
    bool cast = !lens_is_plain(camera);
    if (cast && stage->snapshot->proxy_mode && pass_is_in(passes, PASS_INSTANCE_COLOR)) {
        tracer_set(sight->tracer, stage, maker->arena, camera, PURPOSE_PROXIES);
        sight_trace(sight);
        passes_fill(sight, 1u << PASS_INSTANCE_COLOR, images, NULL, err);
        passes &= ~(1u << PASS_INSTANCE_COLOR);
    }
    tracer_set(sight->tracer, stage, maker->arena, camera, PURPOSE_LABELS);
    if (cast && (passes & ~(unsigned)PASSES_PICTURE)) {
        sight_trace(sight);
    }
    float *facing =
        images[PASS_DEPTH_NOISY]
            ? memory_zeroed((size_t)camera->width * (size_t)camera->height, sizeof *facing)
            : NULL;
    bool ok = passes_fill(sight, passes, images, facing, err);
    if (ok && (passes & PASSES_FLOW)) {
        const struct stage *other = stage_of(maker, job->flow_snapshot, &job->flow_camera);
        tracer_set(&maker->flow_tracer, other, maker->arena, &job->flow_camera, PURPOSE_LABELS);
        flow_fill(sight, &maker->flow_tracer, images[PASS_FLOW], images[PASS_FLOW_VISIBLE]);
    }
    if (ok) {
        add_noise(job, images, facing);
    }
    free(facing);
    return ok && describe_scene(maker, job, sight, images, truth, err);
}

bool frame_maker_run(struct frame_maker *maker, const struct job *job,
                     void *const images[PASS_COUNT], struct object_truth *truth, struct error *err)
{
    const struct camera *camera = &job->camera;
    if (!output_needs_truth(&job->format, camera)) {
        return renderer_draw(maker->renderer, job, images, NULL, err);
    }
    struct sight sight = {camera, .tracer = &maker->tracer};
    if (!rays_get(&maker->rays, camera, &sight.rays, err)) {
        return false;
    }
    bool plain = lens_is_plain(camera);
    unsigned passes = frame_maker_passes(job) & ~(plain ? (unsigned)PASSES_RASTERISED : 0);
    if (passes & ~(unsigned)PASSES_PICTURE) {
        sight.samples = memory_resize(NULL, (size_t)camera->width * (size_t)camera->height,
                                      sizeof *sight.samples);
    }
    bool ok = plain ? renderer_draw(maker->renderer, job, images, sight.samples, err)
                    : !images[PASS_RGB] || renderer_draw_lens(maker->renderer, job, &sight.rays,
                                                              images[PASS_RGB], err);
    ok = ok && derive(maker, job, &sight, passes, images, truth, err);
    free(sight.samples);
    return ok;
}

void frame_maker_release(struct frame_maker *maker)
{
    ray_cache_release(&maker->rays);
    tracer_finish(&maker->tracer);
    tracer_finish(&maker->flow_tracer);
    free(maker->past_tracers.items);
    free(maker->regions.items);
    *maker = (struct frame_maker){maker->renderer, .arena = maker->arena};
}
