#include "worker/jobs/job_runner.h"

#include <errno.h>
#include <sys/socket.h>

#include "core/base/clock.h"
#include "worker/encode/encode.h"
#include "worker/gl/driver/object_count.h"

static void send_all(struct job_runner *runner, const void *message, size_t size)
{
    for (size_t done = 0; done < size && !runner->cut_off;) {
        ssize_t count =
            send(WORKER_SOCKET_FD, (const char *)message + done, size - done, MSG_NOSIGNAL);
        runner->cut_off = count < 0 && errno != EINTR;
        done += (size_t)MAX(count, 0);
    }
}

static void send_report(struct job_runner *runner, struct report *report)
{
    report->gl_objects = runner->gl_objects = gl_object_count();
    send_all(runner, report, sizeof *report);
}

static void tell_of_objects(struct job_runner *runner)
{
    if (runner->gl_objects != gl_object_count()) {
        struct report report;
        memset(&report, 0, sizeof report);
        report.unasked = true;
        send_report(runner, &report);
    }
}

void job_runner_greet(struct job_runner *runner)
{
    send_all(runner, &runner->device.info, sizeof runner->device.info);
    tell_of_objects(runner);
}

// On the CPU a session pays for the time that it used, not for the time that others took.
static double paid_time(const struct job_runner *runner)
{
    return clock_read(runner->device.info.as_gpu ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID);
}

static void draw(struct job_runner *runner, struct work *work)
{
    struct renderer *renderer = runner->pipeline.renderer;
    const struct job *job = &work->job;
    struct report *report = &work->report;
    work->base = session_maps_find(&runner->maps, &job->memory, runner->frames, &report->error);
    if (!work->base) {
        return;
    }
    size_t pixels = (size_t)job->camera.width * (size_t)job->camera.height;
    void *images[PASS_COUNT] = {0};
    unsigned passes = capture_pipeline_passes(job);
    for (int pass = 0; pass < PASS_COUNT; pass++) {
        if (pass_is_in(job->format.passes, pass) && job->format.encodings[pass] == ENCODING_RAW) {
            report->passes[pass].size = pixels * pass_pixel_bytes(pass);
            images[pass] = work->base + job->outputs[pass];
        } else if (pass_is_in(passes, pass)) {
            images[pass] = work->scratch[pass] =
                memory_resize(NULL, pixels, pass_pixel_bytes(pass));
        }
    }
    uint64_t setups = renderer_setups(renderer), shadow_maps = renderer_shadow_maps(renderer);
    work->deferred = renderer_defers(renderer, job);
    renderer_begin_job(renderer, job, report);
    report->retiring =
        !capture_pipeline_run(&runner->pipeline, job, images, &work->truth, &report->error) &&
        !renderer_is_sound(renderer);
    renderer_end_job(renderer, report);
    report->shadow_maps = renderer_shadow_maps(renderer) - shadow_maps;
    report->cold = renderer_setups(renderer) != setups;
}

static void encode(struct work *work)
{
    const struct job *job = &work->job;
    const struct camera *camera = &job->camera;
    struct report *report = &work->report;
    bool ok = report->error.code == ERROR_NONE;
    for (int pass = 0; pass < PASS_COUNT; pass++) {
        if (ok && work->scratch[pass] && pass_is_in(job->format.passes, pass)) {
            struct raw_image image = {pass, work->scratch[pass], camera->width, camera->height};
            struct output output = {.data = work->base + job->outputs[pass],
                                    .capacity = output_capacity(&job->format, pass, camera)};
            ok = encode_image(&image, &job->format, &output, &report->error);
            report->passes[pass] = (struct written_pass){output.size, output.encoding,
                                                         output.depth_unit, output.longest};
        }
        free(work->scratch[pass]);
    }
    report->objects_size = ok ? work->truth.json.text.count : 0;
    report->files_size = ok ? work->truth.files.count : 0;
}

// `began` is when the worker last turned to it.
static void deliver(struct job_runner *runner, struct work *work, double began)
{
    struct report *report = &work->report;
    if (work->deferred && !renderer_collect(runner->pipeline.renderer, &report->error)) {
        report->retiring = true;
    }
    encode(work);
    report->seconds += paid_time(runner) - began;
    send_report(runner, report);
    send_all(runner, work->truth.json.text.items, report->objects_size);
    send_all(runner, work->truth.files.items, report->files_size);
    free(work->truth.json.text.items);
    free(work->truth.files.items);
}

void job_runner_wait(struct job_runner *runner, double seconds)
{
    struct work *work = runner->pending;
    double began = paid_time(runner);
    if (renderer_wait(runner->pipeline.renderer, seconds)) {
        runner->pending = NULL;
        deliver(runner, work, began);
    } else {
        work->report.seconds += paid_time(runner) - began;
    }
}

// If the device hangs, the server ends this process.
static void settle(struct job_runner *runner)
{
    while (runner->pending) {
        job_runner_wait(runner, 1);
    }
}

void job_runner_take(struct job_runner *runner, const struct job *job)
{
    if (!renderer_defers(runner->pipeline.renderer, job)) {
        settle(runner);
    }
    struct work *work = &runner->works[runner->pending == runner->works];
    memset(work, 0, sizeof *work);
    work->job = *job;
    double began = paid_time(runner);
    draw(runner, work);
    if (work->deferred) {
        work->report.seconds = paid_time(runner) - began;
        settle(runner);
        runner->pending = work;
    } else {
        settle(runner);
        deliver(runner, work, began);
    }
}

void job_runner_forget_model(struct job_runner *runner, uint64_t model)
{
    settle(runner);
    renderer_forget_model(runner->pipeline.renderer, model);
    tell_of_objects(runner);
}

void job_runner_sweep(struct job_runner *runner)
{
    settle(runner);
    if (renderer_sweep(runner->pipeline.renderer)) {
        capture_pipeline_release(&runner->pipeline);
    }
    session_maps_sweep(&runner->maps);
    tell_of_objects(runner);
}

void job_runner_finish(struct job_runner *runner)
{
    settle(runner);
    session_maps_finish(&runner->maps);
    capture_pipeline_release(&runner->pipeline);
    renderer_destroy(runner->pipeline.renderer);
    device_close(&runner->device);
}
