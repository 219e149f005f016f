// Brings pictures and labels back from the driver. A job that is `deferred` has them copied into
// pixel buffers behind a fence, so that the next job can be drawn before they are collected.
#pragma once
#include "worker/gl/driver/device.h"
#include "worker/plan/backend.h"
#include "worker/plan/draw_plan.h"

// Read back at a time, which bounds the memory and keeps the round trips few.
enum { READBACK_PIXELS = 1 << 22 };

// Where one drawn image is to go: to `rgb`, or else to `sink`.
struct destination {
    int width, height, channels;
    uint8_t *rgb;
    const struct visibility_sink *sink;
};

struct readback_buffer {
    struct destination to;
    unsigned buffer;
    size_t room;
    ARRAY(struct draw_item) items; // The plan's sequence, which the next plan overwrites.
    ARRAY(struct draw_item *) sequence;
};

// What one job has on its way: at most a picture, labels, and the proxies' labels.
struct frame_in_flight {
    struct readback_buffer buffers[3];
    int count;
    void *fence;
};

struct readback {
    struct device *device;
    bool deferred; // Of the job in hand.
    ARRAY(uint32_t) band;
    struct frame_in_flight frames[2];
    unsigned sent, collected;
};

// These two read from the bound layout.
void readback_color(struct readback *readback, const struct camera *camera, uint8_t *rgb);
void readback_visibility(struct readback *readback, const struct draw_plan *plan,
                         const struct frame *frame, const struct visibility_sink *sink);

// Ends a job. If it is deferred, the one before the last must have been collected.
void readback_send(struct readback *readback);

// Waits up to `seconds` for the oldest deferred job. True once collecting it would not wait.
bool readback_wait(struct readback *readback, double seconds);

// Fills its destinations. Their sinks, and the job's snapshot and models, must still be there.
void readback_collect(struct readback *readback);

// Frees its buffers, with nothing on its way. It can still be used.
void readback_release(struct readback *readback);
