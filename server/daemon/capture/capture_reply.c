// The result of a finished capture.
#include "common/terrain/rows.h"
#include "core/base/words.h"
#include "daemon/capture/capture.h"
#include "daemon/schema/describe.h"
#include "daemon/schema/read.h"
#include "daemon/session/shared_buffers.h"

static void place_pixels(const struct capture *capture, uint64_t offset, size_t size,
                         struct message *message)
{
    if (capture->place == BLOCK_IN_FRAMES) {
        message_attach(message, arena_at(&capture->session->service->frame_arena, offset), size);
    } else {
        json_put_number(&message->json, "offset", (double)offset);
    }
}

static void describe_pass(const struct capture *capture, const struct capture_view *view,
                          enum pass pass, struct message *message)
{
    const struct job *job = &view->task.job;
    struct json_writer *json = &message->json;
    struct pass_form form = pass_forms[pass];
    const struct written_pass *written = &view->passes[pass];
    json_open_object(json, words_at(PASS_NAMES, pass).text);
    place_pixels(capture, job->outputs[pass],
                 MIN(written->size, output_capacity(&job->format, pass, &job->camera)), message);
    json_put_text(json, "dtype", words_at(VALUE_TYPE_NAMES, form.type).text);
    json_put_numbers(json, "shape",
                     (double[]){job->camera.height, job->camera.width, form.channels},
                     form.channels > 1 ? 3 : 2);
    json_put_text(json, "encoding", words_at(ENCODING_NAMES, written->encoding).text);
    if (written->depth_unit > 0) {
        json_put_number(json, "depth_unit", written->depth_unit);
        json_put_number(json, "longest", written->longest);
    }
    json_close_object(json);
}

static void describe_name_table(const struct revision *revision, struct name_table_mark *mark,
                                struct message *message)
{
    const struct name_table *name_table = revision->name_table;
    size_t end = revision->name_table_size;
    size_t start = mark->epoch == name_table->epoch ? MIN(mark->size, end) : 0;
    // A copy, since the log moves as it grows.
    memcpy(message_own(message, end - start), name_table->text.items + start, end - start);
    json_open_object(&message->json, "roster");
    json_put_number(&message->json, "epoch", (double)name_table->epoch);
    json_put_number(&message->json, "start", (double)start);
    message_attach(message, message->owned, end - start);
    json_close_object(&message->json);
    *mark = (struct name_table_mark){.epoch = name_table->epoch, .size = end};
}

static void describe_portals(const struct capture_view *view, struct json_writer *json)
{
    const struct reflection *reflection = &view->task.job.reflection;
    size_t count = 0;
    const struct portal_row *rows = revision_portals(view->revision, &count);
    if (view->tier_choices) {
        json_open_list(json, "surfaces");
        for (size_t i = 0; i < count; i++) {
            json_open_object(json, NULL);
            describe_tier_choice(json, &rows[i], &view->tier_choices[i]);
            json_close_object(json);
        }
        json_close_list(json);
    }
    if (reflection->on) {
        json_open_list(json, "reflector");
        json_put_text(json, NULL, words_at(REFLECTOR_LIST_NAMES, reflection->list).text);
        json_put_number(json, NULL, reflection->index);
        json_close_list(json);
    }
}

static void describe_view(const struct capture *capture, const struct capture_view *view,
                          struct message *message)
{
    struct json_writer *json = &message->json;
    json_open_object(json, NULL);
    keys_write_object(&optics_keys, "camera", &view->task.job.camera,
                      &(struct key_output){.json = json});
    json_open_object(json, "passes");
    for (int pass = 0; pass < PASS_COUNT; pass++) {
        if (pass_is_in(view->task.job.format.passes, pass)) {
            describe_pass(capture, view, pass, message);
        }
    }
    json_close_object(json);
    describe_portals(view, json);
    if (view->truth) {
        json_open_object(json, "objects");
        message_attach(message, view->truth, view->objects_size);
        json_close_object(json);
        json_open_object(json, "files");
        message_attach(message, view->truth + view->objects_size, view->files_size);
        json_close_object(json);
    }
    json_close_object(json);
}

static void describe_scatters(const struct revision *revision, struct json_writer *json)
{
    const uint8_t *arena = revision->params.store->arena->base;
    const struct snapshot *snapshot = (const void *)(arena + revision->snapshot);
    const struct scatter_row *rows = snapshot_scatters(arena, snapshot);
    if (snapshot->scatter_count > 0) {
        json_open_list(json, "scatters");
        for (uint32_t i = 0; i < snapshot->scatter_count; i++) {
            json_put_numbers(json, NULL, (double[]){rows[i].id, rows[i].reserved}, 2);
        }
        json_close_list(json);
    }
}

static void describe_stack(const struct capture *capture, enum pass pass, struct message *message)
{
    const struct job *job = &capture->views[0].task.job;
    const struct arena *arena = &capture->session->service->frame_arena;
    struct json_writer *json = &message->json;
    struct pass_form form = pass_forms[pass];
    bool raw = job->format.encodings[pass] == ENCODING_RAW;
    size_t room = output_capacity(&job->format, pass, &job->camera),
           each = capture->count / capture->batch_count;
    json_open_object(json, words_at(PASS_NAMES, pass).text);
    place_pixels(capture, job->outputs[pass],
                 raw ? room * capture->count : MIN(capture->views[0].passes[pass].size, room),
                 message);
    for (size_t i = 1; !raw && i < capture->count; i++) {
        const struct capture_view *view = &capture->views[i];
        ARRAY_PUSH(message->attachments,
                   (struct frame_span){arena_at(arena, view->task.job.outputs[pass]),
                                       MIN(view->passes[pass].size, room)});
    }
    json_put_text(json, "dtype", words_at(VALUE_TYPE_NAMES, form.type).text);
    json_put_numbers(json, "shape",
                     (double[]){(double)capture->batch_count, (double)each, job->camera.height,
                                job->camera.width, form.channels},
                     form.channels > 1 ? 5 : 4);
    json_put_text(json, "encoding", words_at(ENCODING_NAMES, job->format.encodings[pass]).text);
    json_close_object(json);
}

static void describe_batch(const struct capture *capture, struct message *message)
{
    struct json_writer *json = &message->json;
    size_t each = capture->count / capture->batch_count;
    for (int times = 0; times < 2; times++) {
        json_open_list(json, times ? "times" : "revisions");
        for (size_t i = 0; i < capture->count; i += each) {
            const struct revision *revision = capture->views[i].revision;
            json_put_number(json, NULL, times ? revision->time : (double)revision->number);
        }
        json_close_list(json);
    }
    double(*poses)[16] = message_own(message, capture->count * sizeof *poses);
    for (size_t i = 0; i < capture->count; i++) {
        memcpy(poses[i], &capture->views[i].task.job.camera.pose, sizeof(struct affine));
        memcpy(poses[i] + 12, (double[]){0, 0, 0, 1}, sizeof(double[4]));
    }
    json_open_object(json, "camera_poses");
    message_attach(message, poses, capture->count * sizeof *poses);
    json_put_text(json, "dtype", "float64");
    json_put_numbers(json, "shape", (double[]){(double)capture->batch_count, (double)each, 4, 4},
                     4);
    json_close_object(json);
    json_open_object(json, "passes");
    for (int pass = 0; pass < PASS_COUNT; pass++) {
        if (pass_is_in(capture->views[0].task.job.format.passes, pass)) {
            describe_stack(capture, pass, message);
        }
    }
    json_close_object(json);
}

static void describe_frames(const struct capture *capture, struct name_table_mark *name_table,
                            struct message *message)
{
    struct json_writer *json = &message->json;
    const struct revision *revision = capture->views[0].revision;
    const struct output_format *format = &capture->views[0].task.job.format;
    json_put_number(json, "revision", (double)revision->number);
    json_put_number(json, "time", revision->time);
    describe_scatters(revision, json);
    json_open_list(json, "frames");
    for (size_t i = 0; i < capture->count; i++) {
        describe_view(capture, &capture->views[i], message);
    }
    json_close_list(json);
    if (pass_is_in(format->passes, PASS_SEMANTIC) || format->object_info != OBJECTS_NONE) {
        json_open_list(json, "labels");
        for (size_t i = 0; i < revision->label_count; i++) {
            json_put_text(json, NULL, revision->labels->names.items[i]);
        }
        json_close_list(json);
    }
    if (name_table) {
        describe_name_table(revision, name_table, message);
    }
}

static void release_capture(void *capture)
{
    capture_release(capture);
}

void capture_describe(struct capture *capture, struct name_table_mark *name_table,
                      struct message *message)
{
    if (capture->batch_count > 0) {
        describe_batch(capture, message);
    } else {
        describe_frames(capture, name_table, message);
    }
    if (capture->place == BLOCK_SHARED) {
        capture->place = BLOCK_LENT;
        json_put_number(&message->json, "loan",
                        (double)shared_buffers_lend(capture->session->shared_buffers,
                                                    capture->block, capture->bytes));
        if (shared_buffers_are_plentiful(capture->session->service)) {
            json_put_bool(&message->json, "may_keep", true);
        }
    }
    capture_drop_revisions(capture);
    capture->holders++;
    message_hold(message, capture, release_capture);
}
