#include "worker/jobs/job_runner.h"

#include <errno.h>
#include <sys/socket.h>

#include "core/base/clock.h"
#include "worker/encode/encode.h"
#include "worker/gl/object_count.h"

static void send_all(struct workshop *workshop, const void *message, size_t size)
{
    for (size_t done = 0; done < size && !workshop->cut_off;) {
        ssize_t count =
            send(WORKER_SOCKET_FD, (const char *)message + done, size - done, MSG_NOSIGNAL);
        workshop->cut_off = count < 0 && errno != EINTR;
        done += (size_t)MAX(count, 0);
    }
}

static void send_report(struct workshop *workshop, struct report *report)
{
    report->gl_objects = workshop->gl_objects = census_gl_objects();
    send_all(workshop, report, sizeof *report);
}

static void tell_of_objects(struct workshop *workshop)
{
    if (workshop->gl_objects != census_gl_objects()) {
        struct report report;
        memset(&report, 0, sizeof report);
        report.unasked = true;
        send_report(workshop, &report);
    }
}

void workshop_greet(struct workshop *workshop)
{
    send_all(workshop, &workshop->device.info, sizeof workshop->device.info);
    tell_of_objects(workshop);
}

// On the CPU a session pays for the time that it used, not for the time that others took.
static double paid_time(const struct workshop *workshop)
{
    return clock_read(workshop->device.info.as_gpu ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID);
}

static void draw(struct workshop *workshop, struct work *work)
{
    struct renderer *renderer = workshop->maker.renderer;
    const struct job *job = &work->job;
    struct report *report = &work->report;
    work->base = session_maps_find(&workshop->maps, &job->memory, workshop->frames, &report->error);
    if (!work->base) {
        return;
    }
    size_t pixels = (size_t)job->camera.width * (size_t)job->camera.height;
    void *images[PASS_COUNT] = {0};
    unsigned passes = frame_maker_passes(job);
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
        !frame_maker_run(&workshop->maker, job, images, &work->truth, &report->error) &&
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
static void deliver(struct workshop *workshop, struct work *work, double began)
{
    struct report *report = &work->report;
    if (work->deferred && !renderer_collect(workshop->maker.renderer, &report->error)) {
        report->retiring = true;
    }
    encode(work);
    report->seconds += paid_time(workshop) - began;
    send_report(workshop, report);
    send_all(workshop, work->truth.json.text.items, report->objects_size);
    send_all(workshop, work->truth.files.items, report->files_size);
    free(work->truth.json.text.items);
    free(work->truth.files.items);
}

void workshop_wait(struct workshop *workshop, double seconds)
{
    struct work *work = workshop->pending;
    double began = paid_time(workshop);
    if (renderer_wait(workshop->maker.renderer, seconds)) {
        workshop->pending = NULL;
        deliver(workshop, work, began);
    } else {
        work->report.seconds += paid_time(workshop) - began;
    }
}

// If the device hangs, the server ends this process.
static void settle(struct workshop *workshop)
{
    while (workshop->pending) {
        workshop_wait(workshop, 1);
    }
}

void workshop_take(struct workshop *workshop, const struct job *job)
{
    if (!renderer_defers(workshop->maker.renderer, job)) {
        settle(workshop);
    }
    struct work *work = &workshop->works[workshop->pending == workshop->works];
    memset(work, 0, sizeof *work);
    work->job = *job;
    double began = paid_time(workshop);
    draw(workshop, work);
    if (work->deferred) {
        work->report.seconds = paid_time(workshop) - began;
        settle(workshop);
        workshop->pending = work;
    } else {
        settle(workshop);
        deliver(workshop, work, began);
    }
}

void workshop_forget_model(struct workshop *workshop, uint64_t model)
{
    settle(workshop);
    renderer_forget_model(workshop->maker.renderer, model);
    tell_of_objects(workshop);
}

void workshop_sweep(struct workshop *workshop)
{
    settle(workshop);
    if (renderer_sweep(workshop->maker.renderer)) {
        frame_maker_release(&workshop->maker);
    }
    session_maps_sweep(&workshop->maps);
    tell_of_objects(workshop);
}

void workshop_finish(struct workshop *workshop)
{
    settle(workshop);
    session_maps_finish(&workshop->maps);
    frame_maker_release(&workshop->maker);
    renderer_destroy(workshop->maker.renderer);
    device_close(&workshop->device);
}
