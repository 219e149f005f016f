#include "worker/jobs/job_runner.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/socket.h>

#include "core/base/clock.h"
#include "core/base/team.h"
#include "worker/encode/encode.h"

#define COUNT_AFTER_S 1e-6 // Of work for each mesh, so that counting adds a few hundredths to it.

enum { LEAST_SPLIT_PIXELS = 1 << 17 }; // Less is drawn about as soon as a thread wakes.
// Enough to spread the cost of a fence, and little enough that a batch has a second run to overlap.
enum { RUN_PIXELS = 1 << 19, RUN_JOBS = 64, RUN_TRIANGLES = 1 << 24 };
#define RUN_S 0.005

static void send_all(struct job_runner *runner, const void *message, size_t size)
{
    for (size_t done = 0; done < size && !runner->cut_off;) {
        ssize_t count =
            send(WORKER_SOCKET_FD, (const char *)message + done, size - done, MSG_NOSIGNAL);
        runner->cut_off = count < 0 && errno != EINTR;
        done += (size_t)MAX(count, 0);
    }
}

static void flush(struct job_runner *runner)
{
    send_all(runner, runner->outbox.items, runner->outbox.count);
    runner->outbox.count = 0;
}

static struct backend *backend_of(const struct job_runner *runner)
{
    return runner->pipeline.params.backend;
}

static struct backend_counts counts_of(const struct job_runner *runner)
{
    return backend_of(runner)->count(backend_of(runner));
}

static size_t kept_bytes(const struct job_runner *runner)
{
    return evaluator_bytes(runner->pipeline.params.evaluator) + counts_of(runner).bytes +
           capture_pipeline_bytes(&runner->pipeline);
}

// All that it keeps but for the evaluator's part.
static void release_scratch(struct job_runner *runner)
{
    backend_of(runner)->release(backend_of(runner));
    capture_pipeline_release(&runner->pipeline);
}

static void post_report(struct job_runner *runner, struct report *report)
{
    report->gl_objects = runner->gl_objects = counts_of(runner).objects;
    report->kept_bytes = runner->kept_bytes = kept_bytes(runner);
    const size_t size = report->whole ? sizeof *report : REPORT_HEAD_BYTES;
    ARRAY_APPEND(runner->outbox, report, size);
}

static void tell_of_holdings(struct job_runner *runner)
{
    if (runner->gl_objects != counts_of(runner).objects ||
        runner->kept_bytes != kept_bytes(runner)) {
        struct report report;
        memset(&report, 0, sizeof report);
        report.unasked = true;
        post_report(runner, &report);
        flush(runner);
    }
}

void job_runner_start(struct job_runner *runner, const struct pipeline_params *params,
                      const char *fallback)
{
    *runner = (struct job_runner){.pipeline.params = *params};
    struct device_info greeting = *params->backend->info;
    snprintf(greeting.fallback, sizeof greeting.fallback, "%s", fallback);
    send_all(runner, &greeting, sizeof greeting);
    tell_of_holdings(runner);
}

// On the CPU a session pays for the time that it used, not for the time that others took.
static double paid_time(const struct job_runner *runner)
{
    return clock_read(backend_of(runner)->info->as_gpu ? CLOCK_MONOTONIC
                                                       : CLOCK_PROCESS_CPUTIME_ID);
}

static size_t pixels_of(const struct job *job)
{
    return (size_t)job->camera.width * (size_t)job->camera.height;
}

static void gather_team(struct job_runner *runner, const struct job *job, size_t pixels)
{
    runner->granted_cores = job->film.helpers;
    team_allow(pixels >= LEAST_SPLIT_PIXELS || job->film.tiles > 0 ? TEAM_MOST : 0,
               job->film.helpers > 0 ? &runner->granted_cores
                                     : spare_cores_in(runner->pipeline.params.frames));
}

static void draw(struct job_runner *runner, struct work *work)
{
    struct backend *backend = backend_of(runner);
    const struct job *job = &work->job;
    struct report *report = &work->report;
    work->base = session_maps_find(&runner->maps, &job->memory, runner->pipeline.params.frames,
                                   &report->error);
    if (!work->base) {
        return;
    }
    size_t pixels = pixels_of(job);
    void **images = work->results.images;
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
    gather_team(runner, job, pixels);
    struct backend_counts before = counts_of(runner);
    backend->begin_job(backend, work->results.deferred);
    capture_pipeline_draw(&runner->pipeline, job, &work->results, report);
    report->retiring = report->error.code != ERROR_NONE && !backend->is_sound(backend);
    backend->end_job(backend);
    struct backend_counts after = counts_of(runner);
    report->shadow_maps = after.shadow_maps - before.shadow_maps;
    report->cold |= after.setups != before.setups;
}

struct encoding_run {
    struct work *work;
    int passes[PASS_COUNT];
    struct error errors[PASS_COUNT];
};

static void encode_pass(void *context, int step, int member)
{
    (void)member;
    struct encoding_run *run = context;
    struct work *work = run->work;
    const struct job *job = &work->job;
    int pass = run->passes[step];
    struct raw_image image = {.pass = pass,
                              .pixels = work->scratch[pass],
                              .width = job->camera.width,
                              .height = job->camera.height};
    struct output output = {.data = work->base + job->outputs[pass],
                            .capacity = output_capacity(&job->format, pass, &job->camera)};
    run->errors[step].code = ERROR_NONE;
    encode_image(&image, &job->format, &output, &run->errors[step]);
    work->report.passes[pass] = (struct written_pass){.size = output.size,
                                                      .encoding = output.encoding,
                                                      .depth_unit = output.depth_unit,
                                                      .longest = output.longest};
}

static void encode(struct work *work)
{
    struct report *report = &work->report;
    struct encoding_run run;
    run.work = work;
    int count = 0;
    for (int pass = 0; pass < PASS_COUNT && report->error.code == ERROR_NONE; pass++) {
        if (work->scratch[pass] && pass_is_in(work->job.format.passes, pass)) {
            run.passes[count++] = pass;
        }
    }
    team_run(count, encode_pass, &run);
    for (int step = count; step-- > 0;) {
        if (run.errors[step].code != ERROR_NONE) {
            report->error = run.errors[step];
        }
    }
    for (int pass = 0; pass < PASS_COUNT; pass++) {
        free(work->scratch[pass]);
    }
    bool ok = report->error.code == ERROR_NONE;
    report->objects_size = ok ? work->results.truth.json.text.count : 0;
    report->files_size = ok ? work->results.truth.files.count : 0;
}

// It frees the work. `began` is when the worker last turned to it.
static void deliver(struct job_runner *runner, struct work *work, double began)
{
    struct report *report = &work->report;
    capture_pipeline_finish(&runner->pipeline, &work->job, &work->results, report);
    encode(work);
    report->seconds += paid_time(runner) - began;
    struct models *models = &runner->pipeline.params.evaluator->models;
    runner->uncounted_s += report->seconds;
    if (runner->uncounted_s >= COUNT_AFTER_S * (double)models->mesh_count) {
        runner->uncounted_s = 0;
        models_count(models);
    }
    report->whole = report->error.code != ERROR_NONE || work->job.tables;
    post_report(runner, report);
    if (report->objects_size > 0) {
        flush(runner);
    }
    send_all(runner, work->results.truth.json.text.items, report->objects_size);
    send_all(runner, work->results.truth.files.items, report->files_size);
    free(work->results.truth.json.text.items);
    free(work->results.truth.files.items);
    free(work->job.tables);
    free(work);
}

// The time that a run takes is divided among its jobs.
static void wait_for_run(struct job_runner *runner, double seconds)
{
    struct backend *backend = backend_of(runner);
    struct work_run *run = &runner->pending;
    struct error fault = {0};
    const double began = paid_time(runner);
    const bool done = backend->wait(backend, seconds);
    gather_team(runner, &run->works.items[0]->job, run->pixels);
    const bool sound = !done || backend->collect(backend, &fault);
    const double each_pixel = (paid_time(runner) - began) / (double)run->pixels;
    ARRAY_EACH (run->works, item) {
        struct work *work = *item;
        work->report.seconds += each_pixel * (double)pixels_of(&work->job);
        if (!sound) {
            work->report.error = fault;
            work->report.retiring = true;
        }
        if (done) {
            gather_team(runner, &work->job, pixels_of(&work->job));
            deliver(runner, work, paid_time(runner));
        }
    }
    if (done) {
        *run = (struct work_run){.works = run->works};
        run->works.count = 0;
        flush(runner);
    }
}

// If the device hangs, the server ends this process.
static void finish_pending(struct job_runner *runner)
{
    while (runner->pending.works.count > 0) {
        wait_for_run(runner, 1);
    }
}

static void end_run(struct job_runner *runner)
{
    if (runner->open.works.count > 0) {
        backend_of(runner)->send(backend_of(runner));
        finish_pending(runner);
        const struct work_run emptied = runner->pending;
        runner->pending = runner->open;
        runner->open = emptied;
    }
}

static void settle(struct job_runner *runner)
{
    end_run(runner);
    finish_pending(runner);
}

void job_runner_wait(struct job_runner *runner, double seconds)
{
    if (runner->open.works.count > 0) {
        end_run(runner);
    } else {
        wait_for_run(runner, seconds);
    }
}

void job_runner_take(struct job_runner *runner, const struct job *job)
{
    struct work *work = memory_zeroed(1, sizeof *work);
    work->job = *job;
    job_set_tables(&work->job, job->tables ? memory_copy(job->tables, sizeof *job->tables) : NULL);
    work->results.deferred = capture_pipeline_can_defer(&runner->pipeline, job);
    if (!work->results.deferred) {
        settle(runner);
    }
    const double began = paid_time(runner);
    const uint64_t triangles = counts_of(runner).triangles;
    draw(runner, work);
    if (!work->results.deferred) {
        deliver(runner, work, began);
        flush(runner);
        return;
    }
    work->report.seconds = paid_time(runner) - began;
    struct work_run *run = &runner->open;
    ARRAY_PUSH(run->works, work);
    run->pixels += pixels_of(job);
    run->triangles += counts_of(runner).triangles - triangles;
    run->seconds += work->report.seconds;
    if (run->pixels >= RUN_PIXELS || run->works.count == RUN_JOBS ||
        run->triangles >= RUN_TRIANGLES || run->seconds >= RUN_S) {
        end_run(runner);
    }
}

void job_runner_forget_model(struct job_runner *runner, uint64_t model)
{
    settle(runner);
    path_tracer_release(&runner->pipeline.paths);
    evaluator_forget_model(runner->pipeline.params.evaluator, model);
    tell_of_holdings(runner);
}

void job_runner_shed(struct job_runner *runner, size_t most)
{
    settle(runner);
    if (kept_bytes(runner) > most) {
        release_scratch(runner);
    }
    evaluator_shed(runner->pipeline.params.evaluator, most);
    malloc_trim(0);
    tell_of_holdings(runner);
}

void job_runner_sweep(struct job_runner *runner)
{
    settle(runner);
    path_tracer_release(&runner->pipeline.paths);
    if (evaluator_sweep(runner->pipeline.params.evaluator)) {
        release_scratch(runner);
    }
    session_maps_sweep(&runner->maps);
    tell_of_holdings(runner);
}

void job_runner_finish(struct job_runner *runner)
{
    settle(runner);
    free(runner->open.works.items);
    free(runner->pending.works.items);
    free(runner->outbox.items);
    session_maps_finish(&runner->maps);
    capture_pipeline_release(&runner->pipeline);
    evaluator_finish(runner->pipeline.params.evaluator);
    backend_of(runner)->close(backend_of(runner));
}
