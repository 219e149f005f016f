// The server's helpers, in its own process, where the fuzzer sees what they do.
#include <sanitizer/asan_interface.h>

#include "daemon/assets/importer.h"
#include "daemon/schedule/process.h"
#include "importer/bake/import.h"
#include "packing.h"
#include "rig.h"
#include "worker/cpu/backend.h"
#include "worker/encode/encode.h"
#include "worker/jobs/capture_pipeline.h"

enum { MOST_PIXELS = 64 * 64 };

bool importer_run(const struct importer *importer, struct bundle bundle, const char *hash,
                  const atomic_bool *abandoned, struct bytes *model, struct error *err)
{
    (void)importer, (void)hash, (void)abandoned;
    struct bytes block = packed(bundle);
    struct model *baked = import_bundle(block, err);
    free((void *)block.data);
    *model = (struct bytes){(uint8_t *)baked, baked ? baked->size : 0};
    return baked != NULL;
}

bool importer_list(const struct importer *importer, struct bundle bundle,
                   const atomic_bool *abandoned, struct bytes *json, struct error *err)
{
    (void)importer, (void)abandoned;
    struct bytes block = packed(bundle);
    *json = import_references(block, err);
    free((void *)block.data);
    return json->data != NULL;
}

void importer_release(struct bytes output)
{
    free((void *)output.data);
}

// The linker puts these around the arena's functions, so that ASan knows its blocks too.
__typeof__(arena_take) __real_arena_take, __wrap_arena_take;
__typeof__(arena_give) __real_arena_give, __wrap_arena_give;

uint64_t __wrap_arena_take(struct arena *arena, size_t size)
{
    uint64_t offset = __real_arena_take(arena, size);
    if (offset) {
        ASAN_POISON_MEMORY_REGION(arena_at(arena, offset), arena_block_bytes(size));
        ASAN_UNPOISON_MEMORY_REGION(arena_at(arena, offset), size);
    }
    return offset;
}

void __wrap_arena_give(struct arena *arena, uint64_t offset, size_t size)
{
    ASAN_POISON_MEMORY_REGION(arena_at(arena, offset), arena_block_bytes(size));
    __real_arena_give(arena, offset, size);
}

// A worker with no back end. It traces every label.
struct process {
    uv_idle_t turn;
    struct process_params params;
    struct device_info device;
    struct evaluator evaluator;
    struct capture_pipeline pipeline;
    bool greeted, ending;
    struct job job, next; // Their tables last until they are reported.
    int jobs;             // Of those two.
};

static bool deliver(const struct job *job, const struct raw_image *image, struct report *report)
{
    enum pass pass = image->pass;
    struct output output = {.data = arena_at(&rig.service.frame_arena, job->outputs[pass]),
                            .capacity = output_capacity(&job->format, pass, &job->camera)};
    bool ok = true;
    if (job->format.encodings[pass] == ENCODING_RAW) {
        memcpy(output.data, image->pixels, output.size = output.capacity);
    } else {
        ok = encode_image(image, &job->format, &output, &report->error);
    }
    report->passes[pass] =
        (struct written_pass){output.size, output.encoding, output.depth_unit, output.longest};
    return ok;
}

static bool draw(struct process *process, struct object_truth *truth, struct report *report)
{
    struct job job = process->job;
    struct camera *camera = &job.camera;
    size_t pixels = (size_t)camera->width * (size_t)camera->height;
    if (pixels > MOST_PIXELS) {
        return error_fail(&report->error, ERROR_RENDER_FAILED, "too slow to fuzz");
    }
    job.quality.shadow_size = 128;
    job.quality.blur.samples = 2;
    struct job_results results = {0};
    void **images = results.images;
    for (int pass = 0; pass < PASS_COUNT; pass++) {
        if (pass_is_in(capture_pipeline_passes(&job), pass)) {
            images[pass] = memory_resize(NULL, pixels, pass_pixel_bytes(pass));
        }
    }
    capture_pipeline_draw(&process->pipeline, &job, &results, report);
    capture_pipeline_finish(&process->pipeline, &job, &results, report);
    bool ok = report->error.code == ERROR_NONE;
    *truth = results.truth;
    for (int pass = 0; pass < PASS_COUNT; pass++) {
        struct raw_image image = {pass, images[pass], camera->width, camera->height};
        ok = ok && (!pass_is_in(process->job.format.passes, pass) ||
                    deliver(&process->job, &image, report));
        free(images[pass]);
    }
    return ok;
}

static void do_job(struct process *process)
{
    struct report report = {.seconds = 1e-4};
    struct object_truth truth = {0};
    if (draw(process, &truth, &report) && truth.json.text.count > 0) {
        report.objects_size = truth.json.text.count;
        report.files_size = truth.files.count;
        rig_check_json((struct bytes){(uint8_t *)truth.json.text.items, report.objects_size});
        ARRAY_EACH (truth.files, byte) {
            ARRAY_PUSH(truth.json.text, (char)*byte);
        }
        report.truth = (uint8_t *)truth.json.text.items;
    }
    process->job = process->next;
    if (--process->jobs == 0) {
        uv_idle_stop(&process->turn);
    }
    process->params.events->reported(process->params.context, &report);
    free(truth.json.text.items);
    free(truth.files.items);
}

static void on_ended(uv_handle_t *handle)
{
    struct process *process = handle->data;
    capture_pipeline_release(&process->pipeline);
    evaluator_finish(&process->evaluator);
    process->pipeline.params.backend->close(process->pipeline.params.backend);
    process->params.events->exited(process->params.context, "the worker was ended", true);
    free(process);
}

static void on_turn(uv_idle_t *turn)
{
    struct process *process = turn->data;
    if (process->greeted) {
        do_job(process);
    } else {
        uv_idle_stop(turn);
        process->greeted = true;
        process->params.events->ready(process->params.context, &process->device);
    }
}

struct process *process_start(const struct process_params *params, struct error *err)
{
    (void)err;
    struct process *process = memory_zeroed(1, sizeof *process);
    process->params = *params;
    process->device =
        (struct device_info){.software = true, .longest_side = LIMIT_IMAGE_SIDE, .count = 1};
    evaluator_init(&process->evaluator, rig.service.world_arena.base);
    process->pipeline.params =
        (struct pipeline_params){.evaluator = &process->evaluator,
                                 .backend = cpu_backend_open(&process->evaluator, false),
                                 .frames = rig.service.frame_arena.base};
    uv_idle_init(params->loop, &process->turn);
    process->turn.data = process;
    uv_idle_start(&process->turn, on_turn);
    return process;
}

int process_id(const struct process *process)
{
    (void)process;
    return 1;
}

void process_send(struct process *process, const struct order *order)
{
    if (process->ending) {
        return;
    }
    if (order->kind == ORDER_RENDER) {
        *(process->jobs++ > 0 ? &process->next : &process->job) = order->job;
        uv_idle_start(&process->turn, on_turn);
    } else {
        evaluator_forget_model(&process->evaluator, order->model);
    }
}

void process_flush(struct process *process)
{
    (void)process;
}

void process_kill(struct process *process)
{
    if (!process->ending) {
        process->ending = true;
        uv_close((uv_handle_t *)&process->turn, on_ended);
    }
}

void process_dismiss(struct process *process)
{
    process_kill(process);
}
