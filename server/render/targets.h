// Framebuffers of the sizes that were drawn lately: sRGB colour, labels and float depth.
#pragma once
#include <stdint.h>

#include "base/error.h"

enum { TARGET_COLOR, TARGET_LABELS, TARGET_DEPTH, TARGET_BUFFERS };
enum { MOST_TARGETS = 16 };

struct target {
    int width, height;
    unsigned framebuffer, buffers[TARGET_BUFFERS];
};

// Zero is empty.
struct targets {
    struct target recent[MOST_TARGETS]; // The latest first.
    int count;
    uint64_t created;
};

// Binds a framebuffer of this size, and sets the viewport.
bool targets_bind(struct targets *targets, int width, int height, struct error *err);

// Frees the oldest until the rest hold at most this many pixels.
void targets_trim(struct targets *targets, int64_t pixels);
