// Pictures, as replies or as files.
#include "core/base/clock.h"
#include "core/base/words.h"
#include "daemon/unrealcv/cameras.h"
#include "daemon/unrealcv/image.h"

struct shot {
    enum pass pass;
    enum ucv_format format;
    double started;
    const struct ucv_folder *folder;
    const char *answer; // For a file, as is the next. It follows that one in memory.
    char place[];
};

static void encode(struct ucv_reply *reply)
{
    const struct shot *shot = reply->state;
    const struct camera *camera = &reply->capture->views[0].task.job.camera;
    struct raw_image image = {.pass = shot->pass,
                              .pixels = ucv_reply_pixels(reply, shot->pass),
                              .width = camera->width,
                              .height = camera->height};
    size_t capacity = ucv_image_capacity(camera);
    struct output file = {.data = memory_resize(NULL, capacity, 1), .capacity = capacity};
    ucv_image_encode(&image, &camera->pose, shot->format, &file, &reply->error);
    reply->body.items = memory_resize(file.data, file.size, 1);
    reply->body.count = reply->body.capacity = file.size;
}

static void save(struct ucv_reply *reply)
{
    const struct shot *shot = reply->state;
    ucv_folder_write(shot->folder, shot->place,
                     (struct bytes){(uint8_t *)reply->body.items, reply->body.count},
                     &reply->error);
    reply->body.count = 0;
    ucv_say(reply, "%s", shot->answer);
}

static void on_rendered(struct ucv_reply *reply)
{
    const struct shot *shot = reply->state;
    session_count_capture(reply->session, shot->started);
    ucv_reply_defer(reply, encode);
}

// From a format's name, or a file's extension. -1 if the pass does not come in it.
static int read_file_format(const char *argument, enum pass pass)
{
    const char *dot = strrchr(argument, '.');
    for (int format = UCV_PNG; format <= UCV_NPY; format++) {
        if (strcasecmp(dot ? dot + 1 : argument, words_at(UCV_FORMAT_NAMES, format).text) == 0) {
            return (format == UCV_NPY) == (pass == PASS_DEPTH) ? format : -1;
        }
    }
    return -1;
}

static bool plan_shot(struct ucv_call *call, const char *argument)
{
    struct ucv_reply *reply = call->reply;
    const struct ucv_folder *folder = &call->caller->port->folder;
    int format = read_file_format(argument, call->variant);
    if (format < 0) {
        return ucv_fail(call, "Invalid filename type, filename %s", argument);
    }
    bool is_file = strchr(argument, '.');
    char *place =
        is_file ? ucv_folder_place(folder, argument, &reply->error) : memory_copy_text("");
    if (!place) {
        return false;
    }
    size_t place_size = strlen(place) + 1, answer_size = strlen(argument) + 1;
    struct shot *shot = reply->state = memory_zeroed(1, sizeof *shot + place_size + answer_size);
    *shot = (struct shot){
        .pass = call->variant, .format = format, .started = clock_now(), .folder = folder};
    shot->answer = memcpy(mempcpy(shot->place, place, place_size), argument, answer_size);
    free(place);
    // Of two commands that name one file, the later must win.
    reply->in_turn = is_file ? save : NULL;
    return true;
}

bool ucv_capture(struct ucv_call *call)
{
    struct ucv_port *port = call->caller->port;
    const char *argument = call->command->words[0];
    char numbered[PATH_MAX + 32];
    if (!argument) {
        snprintf(numbered, sizeof numbered, "%s/%08lu.%s",
                 port->folder.path ? port->folder.path : "", port->folder.next_number++,
                 call->variant == PASS_DEPTH ? "npy" : "png");
    }
    struct camera_spec spec;
    struct placed_camera placed;
    if (!ucv_camera_at(call, call->command->numbers[0], UCV_NO_SENSOR, &spec) ||
        !ucv_camera_place(call, &spec, &placed) ||
        !plan_shot(call, argument ? argument : numbered)) {
        return false;
    }
    if (call->caller->deaf && !call->reply->in_turn) {
        return true;
    }
    ucv_reply_reserve(call->reply, ucv_image_capacity(&placed.camera));
    return ucv_reply_capture(call->reply, port->world_number, &placed, call->variant, on_rendered);
}
