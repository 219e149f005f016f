#include "worker/gl/readback.h"

#include <GLES3/gl31.h>

#include "worker/gl/render_targets.h"

// Pixels read back at a time: few enough to stay in the cache, or to keep a GPU's round trips few.
enum { SOFTWARE_BAND = 1 << 15, HARDWARE_BAND = 1 << 22 };

// Rays need the whole stage, which the next job would take away.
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
                         struct sample *samples)
{
    const uint32_t *drawn = band->samples;
    samples += width * (size_t)band->first_row;
    for (size_t i = 0; i < width * (size_t)band->rows; i++, drawn += band->channels) {
        const struct item *item = drawn[0] ? painter->batches.sequence.items[drawn[0] - 1] : NULL;
        samples[i] = (struct sample){
            item ? (uint32_t)(item->placement - painter->stage->placements.items) + 1 : 0,
            drawn[1]};
    }
}

static void deliver(struct readback *readback, const struct label_band *band,
                    struct item *const *sequence, const struct destination *to)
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
        canvas_download(camera->width, row, band.rows, channels, readback->band.items);
        deliver(readback, &band, readback->painter->batches.sequence.items, to);
    }
}

static size_t parcel_bytes(const struct parcel *parcel)
{
    const struct camera *camera = parcel->to.camera;
    return sizeof(uint32_t) * (size_t)parcel->channels * (size_t)(camera->width * camera->height);
}

static void read_later(struct readback *readback, const struct destination *to, int channels)
{
    struct shipment *shipment = &readback->shipments[readback->sent % 2];
    struct parcel *parcel = &shipment->parcels[shipment->count++];
    parcel->to = *to;
    parcel->channels = channels;
    if (!parcel->buffer) {
        glGenBuffers(1, &parcel->buffer);
    }
    glBindBuffer(GL_PIXEL_PACK_BUFFER, parcel->buffer);
    if (parcel->room < parcel_bytes(parcel)) {
        parcel->room = parcel_bytes(parcel);
        glBufferData(GL_PIXEL_PACK_BUFFER, (GLsizeiptr)parcel->room, NULL, GL_STREAM_READ);
    }
    canvas_download(to->camera->width, 0, to->camera->height, channels, NULL);
    glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);

    size_t count = to->rgb ? 0 : readback->painter->batches.sequence.count;
    ARRAY_RESIZE(parcel->items, count);
    ARRAY_RESIZE(parcel->sequence, count);
    for (size_t i = 0; i < count; i++) {
        parcel->items.items[i] = *readback->painter->batches.sequence.items[i];
        parcel->sequence.items[i] = &parcel->items.items[i];
    }
}

// Deformed meshes, tiles and instances belong to the stage; all else to models and the snapshot.
static bool outlasts_job(const struct stage *stage)
{
    return stage->transients.count == 0 && stage->snapshot->terrain_count == 0;
}

void readback_read(struct readback *readback, const struct destination *to)
{
    bool later = readback->deferred && (to->rgb || outlasts_job(readback->painter->stage));
    int words = canvas_set_source(to->rgb ? ATTACH_COLOR : ATTACH_LABELS);
    (later ? read_later : read_at_once)(readback, to, words);
}

void readback_send(struct readback *readback)
{
    readback->shipments[readback->sent++ % 2].fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    glFlush();
}

// A wait that fails leaves an error, which collecting finds.
bool readback_wait(struct readback *readback, double seconds)
{
    return !device_is_sound(readback->device) ||
           glClientWaitSync(readback->shipments[readback->collected % 2].fence, 0,
                            (GLuint64)(seconds * 1e9)) != GL_TIMEOUT_EXPIRED;
}

// Only unmapping tells whether the contents were lost, and it sets no error then. Labels are
// indices, so they are copied out and followed afterwards.
static void unpack(struct readback *readback, const struct parcel *parcel)
{
    size_t bytes = parcel_bytes(parcel);
    glBindBuffer(GL_PIXEL_PACK_BUFFER, parcel->buffer);
    struct label_band band = {
        glMapBufferRange(GL_PIXEL_PACK_BUFFER, 0, (GLsizeiptr)bytes, GL_MAP_READ_BIT),
        parcel->channels, 0, parcel->to.camera->height};
    if (band.samples && parcel->to.rgb) {
        deliver(readback, &band, NULL, &parcel->to);
    } else if (band.samples) {
        ARRAY_RESERVE(readback->band, bytes / sizeof(uint32_t));
        band.samples = memcpy(readback->band.items, band.samples, bytes);
    }
    bool whole = band.samples && glUnmapBuffer(GL_PIXEL_PACK_BUFFER);
    glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    if (!whole && device_is_sound(readback->device)) {
        readback->device->fault = DEVICE_LOST;
    } else if (whole && !parcel->to.rgb) {
        deliver(readback, &band, parcel->sequence.items, &parcel->to);
    }
}

void readback_collect(struct readback *readback)
{
    struct shipment *shipment = &readback->shipments[readback->collected++ % 2];
    for (int i = 0; i < shipment->count && device_is_sound(readback->device); i++) {
        unpack(readback, &shipment->parcels[i]);
    }
    glDeleteSync(shipment->fence);
    shipment->count = 0;
}

void readback_release(struct readback *readback)
{
    for (int i = 0; i < 2; i++) {
        struct shipment *shipment = &readback->shipments[i];
        for (size_t j = 0; j < COUNT_OF(shipment->parcels); j++) {
            glDeleteBuffers(1, &shipment->parcels[j].buffer);
            free(shipment->parcels[j].items.items);
            free(shipment->parcels[j].sequence.items);
        }
    }
    free(readback->band.items);
    *readback =
        (struct readback){readback->device, readback->painter, .resolve = readback->resolve};
}
