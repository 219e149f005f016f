// Captures and steps, into the caller's arrays.
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "client.h"
#include "failure.h"

// The server draws the same passes for every camera, so it is asked for all that any frame wants.
static void add_passes(struct draft *params, const struct lenscast_frame *frames, size_t count)
{
    const char *names[4 * LENSCAST_MAX_PASSES];
    size_t known = 0;
    draft_add(params, NULL, "\"passes\":[");
    for (size_t i = 0; i < count * LENSCAST_MAX_PASSES; i++) {
        const char *name = frames[i / LENSCAST_MAX_PASSES].passes[i % LENSCAST_MAX_PASSES].name;
        size_t place = 0;
        while (name && place < known && strcmp(names[place], name) != 0) {
            place++;
        }
        if (name && place == known && known < sizeof names / sizeof *names) {
            names[known++] = name;
            draft_add(params, NULL, "%s", name);
        }
    }
    draft_add(params, NULL, "]");
}

static void add_cameras(struct draft *params, const struct lenscast_frame *frames, size_t count)
{
    draft_add(params, NULL, "\"cameras\":[");
    for (size_t i = 0; i < count; i++) {
        if (!frames[i].camera_name == !frames[i].camera_json) {
            failure_set(&params->fault, LENSCAST_INVALID_ARGUMENT,
                        "frame %zu needs one of camera_name and camera_json", i);
        } else if (frames[i].camera_name) {
            draft_add(params, NULL, "%s", frames[i].camera_name);
        } else {
            draft_add(params, "camera_json", "{%m}", frames[i].camera_json);
        }
    }
    draft_add(params, NULL, "]");
}

// Without `write`, only checks that the pass fits.
static bool take_pass(const struct lenscast_client *client, const cJSON *frame,
                      const struct lenscast_pass *pass, bool write, struct lenscast_error *err)
{
    const cJSON *described = member(member(frame, "passes"), pass->name);
    const char *encoding = text_member(described, "encoding");
    struct lenscast_bytes sent =
        member(described, "offset")
            ? shared_memory_pass(&client->wire->shared, described)
            : lenscast_attachment(client, whole_member(described, "attachment"));
    if (!described || !sent.data) {
        return fail(err, LENSCAST_BAD_FRAME, "the reply has no pass '%s'", pass->name);
    }
    bool packed = strcmp(encoding, "zstd") == 0;
    if (!packed && strcmp(encoding, "raw") != 0) {
        return fail(err, LENSCAST_INVALID_ARGUMENT,
                    "'%s' came as %s; ask for encoded passes with lenscast_world_request",
                    pass->name, encoding);
    }
    size_t size = packed ? (size_t)ZSTD_getFrameContentSize(sent.data, sent.size) : sent.size;
    if (size != pass->size || !pass->data) {
        const cJSON *camera = member(frame, "camera");
        return fail(err, LENSCAST_INVALID_ARGUMENT,
                    "'%s' is %zu bytes of %s at %dx%d, but its array has %zu", pass->name, size,
                    text_member(described, "dtype"), (int)whole_member(camera, "width"),
                    (int)whole_member(camera, "height"), pass->data ? pass->size : 0);
    }
    if (write && !packed) {
        memcpy(pass->data, sent.data, size);
    }
    return !(write && packed) || ZSTD_decompress(pass->data, size, sent.data, sent.size) == size ||
           fail(err, LENSCAST_BAD_FRAME, "the pass '%s' is damaged", pass->name);
}

static void take_matrix(const cJSON *rows, int side, double *out)
{
    for (int i = 0; i < side * side; i++) {
        const cJSON *row = cJSON_GetArrayItem(rows, i / side);
        out[i] = cJSON_GetNumberValue(cJSON_GetArrayItem(row, i % side));
    }
}

static bool take_frames(const struct lenscast_client *client, const cJSON *result,
                        struct lenscast_frame *frames, size_t count, bool write,
                        struct lenscast_error *err)
{
    for (size_t i = 0; i < count; i++) {
        struct lenscast_frame *frame = &frames[i];
        const cJSON *drawn = cJSON_GetArrayItem(member(result, "frames"), (int)i);
        for (size_t p = 0; p < LENSCAST_MAX_PASSES; p++) {
            if (frame->passes[p].name && !take_pass(client, drawn, &frame->passes[p], write, err)) {
                return false;
            }
        }
        if (write) {
            const cJSON *camera = member(drawn, "camera");
            frame->width = (int)whole_member(camera, "width");
            frame->height = (int)whole_member(camera, "height");
            take_matrix(member(camera, "K"), 3, frame->K);
            take_matrix(member(camera, "pose"), 4, frame->pose);
            frame->revision = whole_member(result, "revision");
            frame->time = cJSON_GetNumberValue(member(result, "time"));
        }
    }
    return true;
}

// Once for each connection. After a refusal the socket serves.
static void share_memory(struct lenscast_client *client, struct lenscast_error *fault)
{
    struct wire *wire = client->wire;
    if (!wire->shared.asked) {
        struct lenscast_error err;
        const cJSON *offer = wire_call(wire, &(struct wire_request){.method = "memory.share"},
                                       wire_now() + client->options.timeout_s, &err);
        shared_memory_map(&wire->shared, offer);
        if (!offer && err.code == LENSCAST_TIMEOUT) {
            *fault = err;
        }
    }
}

static const char *capture(const struct lenscast_world *world, struct wire_request *request,
                           struct lenscast_frame *frames, size_t count, const char *options,
                           struct lenscast_error *err)
{
    if (count > 0) {
        share_memory(world->client, &request->params.fault);
    }
    client_address(world, &request->params);
    if (count > 0) {
        add_cameras(&request->params, frames, count);
        add_passes(&request->params, frames, count);
    }
    draft_add(&request->params, "options", "%m", options);
    request->shares = count > 0;
    const cJSON *result = client_call(world->client, request, err);
    // Checking first leaves all arrays as they were if one does not fit.
    bool ok = result && take_frames(world->client, result, frames, count, false, err) &&
              take_frames(world->client, result, frames, count, true, err);
    shared_memory_release(&world->client->wire->shared, whole_member(result, "loan"));
    return ok ? client_result_text(world->client) : NULL;
}

const char *lenscast_capture(const struct lenscast_world *world, struct lenscast_frame *frames,
                             size_t frame_count, const char *options, struct lenscast_error *err)
{
    struct wire_request request = {.method = "capture"};
    return capture(world, &request, frames, frame_count, options, err);
}

// Thousands of names cost far less to write and to read as lines than as JSON.
static void add_poses(struct draft *params, struct draft *lines,
                      const struct lenscast_changes *changes)
{
    for (size_t i = 0; i < changes->pose_count; i++) {
        const char *name = changes->names && changes->poses ? changes->names[i] : NULL;
        if (!name || strchr(name, '\n')) {
            failure_set(&params->fault, LENSCAST_INVALID_ARGUMENT,
                        "pose %zu needs its numbers, and a name of one line", i);
            return;
        }
        draft_bytes(lines, "\n", i > 0);
        draft_bytes(lines, name, strlen(name));
    }
    draft_is_sound(lines, &params->fault);
    draft_add(params, NULL,
              "\"names\":{\"attachment\":0},"
              "\"poses\":{\"attachment\":1,\"dtype\":\"float64\",\"shape\":[%z,4,4]}",
              changes->pose_count);
}

static void add_joints(struct draft *params, const struct lenscast_changes *changes)
{
    draft_add(params, NULL, "\"joints\":{");
    for (size_t r = 0; r < changes->robot_count; r++) {
        const struct lenscast_joints *joints = &changes->robots[r];
        draft_add(params, "a robot's name", "%s:{", joints->robot);
        for (size_t i = 0; i < joints->count; i++) {
            const char *name = joints->names[i];
            draft_add(params, name ? name : "a joint's name", "%s:%n", name, joints->values[i]);
        }
        draft_add(params, NULL, "}");
    }
    draft_add(params, NULL, "}");
}

const char *lenscast_step(const struct lenscast_world *world,
                          const struct lenscast_changes *changes, struct lenscast_frame *frames,
                          size_t frame_count, const char *options, struct lenscast_error *err)
{
    struct draft lines = {0};
    struct lenscast_bytes attachments[2];
    struct wire_request request = {.method = "world.step", .attachments = attachments};
    if (changes->pose_count > 0) {
        add_poses(&request.params, &lines, changes);
        size_t pose_bytes = changes->pose_count * sizeof(double[16]);
        attachments[request.attachment_count++] = (struct lenscast_bytes){lines.text, lines.size};
        attachments[request.attachment_count++] =
            (struct lenscast_bytes){changes->poses, pose_bytes};
    }
    if (changes->robot_count > 0) {
        add_joints(&request.params, changes);
    }
    if (changes->time) {
        draft_add(&request.params, "the time", "\"time\":%n", *changes->time);
    }
    const char *result = capture(world, &request, frames, frame_count, options, err);
    free(lines.text);
    return result;
}
