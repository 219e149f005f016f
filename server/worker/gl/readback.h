// Brings pictures and labels back from the driver. A job that is `deferred` has them copied into
// pixel buffers behind a fence, so that the next job can be drawn before they are collected.
#pragma once
#include "worker/frame/visibility_sample.h"
#include "worker/gl/driver/device.h"
#include "worker/gl/painter.h"
#include "worker/labels/resolve.h"

// Where one drawn image is to go: to `rgb`, or else to the labels and `samples`, as far as they are
// not NULL.
struct destination {
    const struct camera *camera;
    uint8_t *rgb;
    struct label_images labels;
    struct visibility_sample *samples;
};

struct readback_buffer {
    struct destination to;
    unsigned buffer;
    size_t room;
    int channels;
    ARRAY(struct draw_item) items; // The painter's sequence, which the next plan overwrites.
    ARRAY(struct draw_item *) sequence;
};

// What one job has on its way: at most a picture, labels, and the proxies' labels.
struct frame_in_flight {
    struct readback_buffer buffers[3];
    int count;
    void *fence;
};

// Zero it, and set the first three fields.
struct readback {
    struct device *device;
    const struct painter *painter;
    label_resolver *resolve;

    bool deferred; // Of the job in hand.
    ARRAY(uint32_t) band;
    struct frame_in_flight frames[2];
    unsigned sent, collected;
};

// Whether a job is of the kind that can be deferred on this device.
bool readback_defers(const struct readback *readback, const struct job *job);

// From the bound layout, and for labels by the painter's plan.
void readback_read(struct readback *readback, const struct destination *to);

// Ends a deferred job. The one before the last must have been collected.
void readback_send(struct readback *readback);

// Waits up to `seconds` for the oldest deferred job. True once collecting it would not wait.
bool readback_wait(struct readback *readback, double seconds);

// Fills its destinations. Their cameras, and the job's snapshot and models, must still be there.
void readback_collect(struct readback *readback);

// Frees its buffers, with nothing on its way. It can still be used.
void readback_release(struct readback *readback);
