#include "worker/gl/readback.h"

#include <GLES3/gl31.h>

#include "worker/gl/render_targets.h"

// Pixels read back at a time: few enough to stay in the cache, or to keep a GPU's round trips few.
enum { SOFTWARE_BAND = 1 << 15, HARDWARE_BAND = 1 << 22 };

// Rays need the whole frame, which the next job would take away.
bool readback_defers(const struct readback *readback, const struct job *job)
{
    return readback->device->info.as_gpu && !output_needs_truth(&job->format, &job->camera) &&
           job->camera.width * job->camera.height <= HARDWARE_BAND;
}

// Copying four bytes at a time is quicker; the next pixel overwrites the fourth.
static void drop_alpha(const uint8_t *rgba, size_t pixels, uint8_t *rgb)
{
#pragma GCC unroll 8
    for (size_t i = 1; i < pixels; i++, rgba += 4, rgb += 3) {
        memcpy(rgb, rgba, 4);
    }
    memcpy(rgb, rgba, 3);
}

static void keep_samples(const struct painter *painter, const struct label_band *band, size_t width,
                         struct visibility_sample *samples)
{
    const uint32_t *drawn = band->samples;
    samples += width * (size_t)band->first_row;
    for (size_t i = 0; i < width * (size_t)band->rows; i++, drawn += band->channels) {
        const struct draw_item *item =
            drawn[0] ? painter->batches.sequence.items[drawn[0] - 1] : NULL;
        samples[i] = (struct visibility_sample){
            item ? (uint32_t)(item->instance - painter->frame->instances.items) + 1 : 0, drawn[1]};
    }
}

static void deliver(struct readback *readback, const struct label_band *band,
                    struct draw_item *const *sequence, const struct destination *to)
{
    size_t width = (size_t)to->camera->width;
    if (to->rgb) {
        drop_alpha((const uint8_t *)band->samples, width * (size_t)band->rows,
                   to->rgb + 3 * width * (size_t)band->first_row);
    } else if (device_is_sound(readback->device)) { // Or these could be any numbers.
        readback->resolve(band, sequence, to->camera, &to->labels);
        if (to->samples) {
            keep_samples(readback->painter, band, width, to->samples);
        }
    }
}

static void read_at_once(struct readback *readback, const struct destination *to, int channels)
{
    const struct camera *camera = to->camera;
    int pixels = readback->device->info.as_gpu ? HARDWARE_BAND : SOFTWARE_BAND;
    int step = MIN(MAX(pixels / camera->width, 1), camera->height);
    ARRAY_RESERVE(readback->band, (size_t)channels * (size_t)step * (size_t)camera->width);
    for (int row = 0; row < camera->height; row += step) {
        struct label_band band = {readback->band.items, channels, row,
                                  MIN(step, camera->height - row)};
        targets_download(camera->width, row, band.rows, channels, readback->band.items);
        deliver(readback, &band, readback->painter->batches.sequence.items, to);
    }
}

static size_t readback_buffer_bytes(const struct readback_buffer *buffer)
{
    const struct camera *camera = buffer->to.camera;
    return sizeof(uint32_t) * (size_t)buffer->channels * (size_t)(camera->width * camera->height);
}

static void read_later(struct readback *readback, const struct destination *to, int channels)
{
    struct frame_in_flight *frame = &readback->frames[readback->sent % 2];
    struct readback_buffer *buffer = &frame->buffers[frame->count++];
    buffer->to = *to;
    buffer->channels = channels;
    if (!buffer->buffer) {
        glGenBuffers(1, &buffer->buffer);
    }
    glBindBuffer(GL_PIXEL_PACK_BUFFER, buffer->buffer);
    if (buffer->room < readback_buffer_bytes(buffer)) {
        buffer->room = readback_buffer_bytes(buffer);
        glBufferData(GL_PIXEL_PACK_BUFFER, (GLsizeiptr)buffer->room, NULL, GL_STREAM_READ);
    }
    targets_download(to->camera->width, 0, to->camera->height, channels, NULL);
    glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);

    size_t count = to->rgb ? 0 : readback->painter->batches.sequence.count;
    ARRAY_RESIZE(buffer->items, count);
    ARRAY_RESIZE(buffer->sequence, count);
    for (size_t i = 0; i < count; i++) {
        buffer->items.items[i] = *readback->painter->batches.sequence.items[i];
        buffer->sequence.items[i] = &buffer->items.items[i];
    }
}

// Deformed meshes, tiles and instances belong to the frame; all else to models and the snapshot.
static bool outlasts_job(const struct frame *frame)
{
    return frame->transients.count == 0 && frame->snapshot->terrain_count == 0;
}

void readback_read(struct readback *readback, const struct destination *to)
{
    bool later = readback->deferred && (to->rgb || outlasts_job(readback->painter->frame));
    int words = targets_set_source(to->rgb ? ATTACH_COLOR : ATTACH_LABELS);
    (later ? read_later : read_at_once)(readback, to, words);
}

void readback_send(struct readback *readback)
{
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
    struct label_band band = {
        glMapBufferRange(GL_PIXEL_PACK_BUFFER, 0, (GLsizeiptr)bytes, GL_MAP_READ_BIT),
        buffer->channels, 0, buffer->to.camera->height};
    if (band.samples && buffer->to.rgb) {
        deliver(readback, &band, NULL, &buffer->to);
    } else if (band.samples) {
        ARRAY_RESERVE(readback->band, bytes / sizeof(uint32_t));
        band.samples = memcpy(readback->band.items, band.samples, bytes);
    }
    bool whole = band.samples && glUnmapBuffer(GL_PIXEL_PACK_BUFFER);
    glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    if (!whole && device_is_sound(readback->device)) {
        readback->device->fault = DEVICE_LOST;
    } else if (whole && !buffer->to.rgb) {
        deliver(readback, &band, buffer->sequence.items, &buffer->to);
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
    *readback =
        (struct readback){readback->device, readback->painter, .resolve = readback->resolve};
}
