#include "worker/gl/readback.h"

#include "worker/gl/driver/api.h"
#include "worker/gl/render_targets.h"

// Copying four bytes at a time is quicker; the next pixel overwrites the fourth.
static void drop_alpha(const uint8_t *rgba, size_t pixels, uint8_t *rgb)
{
#pragma GCC unroll 8
    for (size_t i = 1; i < pixels; i++, rgba += 4, rgb += 3) {
        memcpy(rgb, rgba, 4);
    }
    memcpy(rgb, rgba, 3);
}

static void deliver(struct readback *readback, const struct visibility_band *band,
                    const struct destination *to)
{
    size_t width = (size_t)to->width;
    if (to->rgb) {
        drop_alpha((const uint8_t *)band->samples, width * (size_t)band->rows,
                   to->rgb + 3 * width * (size_t)band->first_row);
    } else if (device_is_sound(readback->device)) { // Or these could be any numbers.
        to->sink->take(to->sink, band);
    }
}

static void read_at_once(struct readback *readback, const struct destination *to,
                         struct draw_item *const *items)
{
    int step = MIN(MAX(READBACK_PIXELS / to->width, 1), to->height);
    ARRAY_RESERVE(readback->band, (size_t)to->channels * (size_t)step * (size_t)to->width);
    for (int row = 0; row < to->height; row += step) {
        struct visibility_band band = {.samples = readback->band.items,
                                       .channels = to->channels,
                                       .first_row = row,
                                       .rows = MIN(step, to->height - row),
                                       .items = items};
        targets_download(to->width, row, band.rows, to->channels, readback->band.items);
        deliver(readback, &band, to);
    }
}

static size_t readback_buffer_bytes(const struct readback_buffer *buffer)
{
    const struct destination *to = &buffer->to;
    return sizeof(uint32_t) * (size_t)to->channels * (size_t)(to->width * to->height);
}

static void read_later(struct readback *readback, const struct destination *to,
                       struct draw_item *const *items, size_t count)
{
    struct frame_in_flight *frame = &readback->frames[readback->sent % 2];
    struct readback_buffer *buffer = &frame->buffers[frame->count++];
    buffer->to = *to;
    if (!buffer->buffer) {
        glGenBuffers(1, &buffer->buffer);
    }
    glBindBuffer(GL_PIXEL_PACK_BUFFER, buffer->buffer);
    if (buffer->room < readback_buffer_bytes(buffer)) {
        buffer->room = readback_buffer_bytes(buffer);
        glBufferData(GL_PIXEL_PACK_BUFFER, (GLsizeiptr)buffer->room, NULL, GL_STREAM_READ);
    }
    targets_download(to->width, 0, to->height, to->channels, NULL);
    glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);

    ARRAY_RESIZE(buffer->items, count);
    ARRAY_RESIZE(buffer->sequence, count);
    for (size_t i = 0; i < count; i++) {
        buffer->items.items[i] = *items[i];
        buffer->sequence.items[i] = &buffer->items.items[i];
    }
}

// Deformed meshes, tiles and instances belong to the frame; all else to models and the snapshot.
static bool outlasts_job(const struct frame *frame)
{
    return frame->transients.count == 0 && frame->snapshot->terrain_count == 0;
}

void readback_color(struct readback *readback, const struct camera *camera, uint8_t *rgb)
{
    struct destination to = {.width = camera->width,
                             .height = camera->height,
                             .channels = targets_set_source(ATTACH_COLOR),
                             .rgb = rgb};
    if (readback->deferred) {
        read_later(readback, &to, NULL, 0);
    } else {
        read_at_once(readback, &to, NULL);
    }
}

void readback_visibility(struct readback *readback, const struct draw_plan *plan,
                         const struct frame *frame, const struct visibility_sink *sink)
{
    const struct camera *camera = plan->list.params.camera;
    struct destination to = {.width = camera->width,
                             .height = camera->height,
                             .channels = targets_set_source(ATTACH_LABELS),
                             .sink = sink};
    if (readback->deferred && outlasts_job(frame)) {
        read_later(readback, &to, plan->batches.sequence.items, plan->batches.sequence.count);
    } else {
        read_at_once(readback, &to, plan->batches.sequence.items);
    }
}

void readback_send(struct readback *readback)
{
    if (!readback->deferred) {
        return;
    }
    readback->frames[readback->sent++ % 2].fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    glFlush();
}

// A wait that fails leaves an error, which collecting finds.
bool readback_wait(struct readback *readback, double seconds)
{
    return !device_is_sound(readback->device) ||
           glClientWaitSync(readback->frames[readback->collected % 2].fence, 0,
                            (GLuint64)(seconds * 1e9)) != GL_TIMEOUT_EXPIRED;
}

// Only unmapping tells whether the contents were lost, and it sets no error then. Labels are
// indices, so they are copied out and followed afterwards.
static void unpack(struct readback *readback, const struct readback_buffer *buffer)
{
    size_t bytes = readback_buffer_bytes(buffer);
    glBindBuffer(GL_PIXEL_PACK_BUFFER, buffer->buffer);
    struct visibility_band band = {
        .samples = glMapBufferRange(GL_PIXEL_PACK_BUFFER, 0, (GLsizeiptr)bytes, GL_MAP_READ_BIT),
        .channels = buffer->to.channels,
        .rows = buffer->to.height,
        .items = buffer->sequence.items};
    if (band.samples && buffer->to.rgb) {
        deliver(readback, &band, &buffer->to);
    } else if (band.samples) {
        ARRAY_RESERVE(readback->band, bytes / sizeof(uint32_t));
        band.samples = memcpy(readback->band.items, band.samples, bytes);
    }
    bool whole = band.samples && glUnmapBuffer(GL_PIXEL_PACK_BUFFER);
    glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    if (!whole && device_is_sound(readback->device)) {
        readback->device->fault = DEVICE_LOST;
    } else if (whole && !buffer->to.rgb) {
        deliver(readback, &band, &buffer->to);
    }
}

void readback_collect(struct readback *readback)
{
    struct frame_in_flight *frame = &readback->frames[readback->collected++ % 2];
    for (int i = 0; i < frame->count && device_is_sound(readback->device); i++) {
        unpack(readback, &frame->buffers[i]);
    }
    glDeleteSync(frame->fence);
    frame->count = 0;
}

void readback_release(struct readback *readback)
{
    for (int i = 0; i < 2; i++) {
        struct frame_in_flight *frame = &readback->frames[i];
        for (size_t j = 0; j < COUNT_OF(frame->buffers); j++) {
            glDeleteBuffers(1, &frame->buffers[j].buffer);
            free(frame->buffers[j].items.items);
            free(frame->buffers[j].sequence.items);
        }
    }
    free(readback->band.items);
    *readback = (struct readback){.device = readback->device};
}
