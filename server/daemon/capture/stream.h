// Frames pushed at a rate. A stream has one frame under way at a time, and skips those that fall
// due meanwhile, so it never builds a backlog.
#pragma once
#include "daemon/capture/capture.h"
#include "daemon/capture/change_detector.h"
#include "daemon/capture/stream_portals.h"
#include "daemon/schema/read.h"

// Tells whether a fixed stream is admitted. `err` is also NULL if it was ended with no reason.
typedef void stream_admission_fn(void *context, const struct error *err);

struct stream_params {
    struct session *session;
    uint64_t world;
    const char *camera_name; // Or NULL.
    struct mounted_camera camera;
    struct output_format format;
    struct stream_options options;
    stream_admission_fn *on_admission;
    void *context;
};

struct stream {
    struct session *session;
    uint64_t number, world;
    char *camera_name; // Or NULL.
    struct mounted_camera camera;
    struct output_format format;
    struct quality_change quality;
    double interval;
    int window;
    bool adaptive, on_change;
    struct tier_view view; // Only an adaptive stream's is registered.

    stream_admission_fn *on_admission; // Set while a fixed stream's cost is being measured.
    void *context;
    int probes;
    double cost; // Seconds for a frame of a fixed stream; 0 until it is admitted.

    uv_timer_t timer;
    double due, frame_began;
    bool owed;
    struct capture *frame; // Under way, or the last one while it is being sent.
    enum tier frame_tier;
    int unacknowledged, cold_frames;
    uint64_t sequence, dropped;
    struct name_table_mark name_table;
    struct change_detector detector;            // With `on_change`.
    struct stream_portal *portals[JOB_TARGETS]; // Of an adaptive stream; NULL where there is none.

    struct stream *prev, *next;
};

// NULL on failure. An adaptive stream is admitted at once, and a fixed one once it has been
// measured, for which the caller calls scheduler_dispatch.
struct stream *stream_open(const struct stream_params *params, struct error *err);

// Begins to push the frames of one that has been admitted.
void stream_start(struct stream *stream);

struct stream *stream_find(const struct session *session, uint64_t number);

// `camera` may be NULL, and so may its name.
bool stream_change(struct stream *stream, const struct mounted_camera *camera,
                   const char *camera_name, const struct tier_inputs *inputs, struct error *err);
void stream_acknowledge(struct stream *stream);

// Lets go of the frames that have been sent, and starts those that they held up.
void streams_proceed(struct session *session);

// With a `reason`, the client is told.
void stream_end(struct stream *stream, const struct error *reason);
void streams_end_all(struct session *session, const struct error *reason);

// Brings the tiers' capacity, their timer and the lanes into line with the streams there are.
void streams_rebalance(struct service *service);

// The tier manager's `notify`.
void streams_notice(void *service, const struct tier_notice *notice);
