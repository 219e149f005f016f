// The truth about each object of a picture, as docs/protocol.md lists it.
#pragma once
#include "common/scene/job.h"
#include "core/json/write.h"
#include "worker/labels/seen.h"
#include "worker/labels/silhouette.h"

struct object_truth {
    struct json_writer json;
    mask_bytes files;
};

struct object_query {
    const struct visibility_buffer *visibility; // Its samples are not needed.
    const struct job *job;
    struct rasteriser *rasteriser;
    struct shown shown;      // Its depths are needed only for amodal truth.
    bool rounded;            // As for silhouette_find_hidden.
    const float *depths;     // Those that the client gets, for `depth_pixels`.
    double depth_unit;       // Of their PNG, or 0.
    struct seen_images seen; // All NULL in a world without portals.
};

bool objects_describe(const struct object_query *query, struct object_truth *truth,
                      struct error *err);
