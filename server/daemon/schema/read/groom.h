// Hair from its keys. Safe on any thread.
#pragma once
#include "daemon/groom/groom.h"
#include "daemon/schema/attachments.h"
#include "daemon/schema/types.h"

#define GROOM_WIDEST 1e3

extern const struct keys groom_keys;

// Given strands, or nothing. They lie in the frame, so they may not be aligned.
struct groom_arrays {
    struct bytes points, widths;
};

// Fills a zeroed groom and zeroed arrays.
bool read_groom(const struct wire_frame *frame, const cJSON *json, struct groom *groom,
                struct groom_arrays *arrays, struct error *err);
