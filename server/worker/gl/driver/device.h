// An OpenGL ES context with no window, current on the calling thread.
#pragma once
#include "common/scene/job.h"

enum { DEVICE_LOST = 0x0507 }; // GL_CONTEXT_LOST.

struct device {
    struct device_info info;
    bool clip_control; // Clip-space depth runs from 0 to 1.
    int longest_texture;
    int half_float_samples; // The most that such a target can have; 0 if there can be none.
    void *display, *context;
    unsigned (*reset_status)(void); // NULL if the driver does not tell of resets.
    unsigned fault;                 // The first, as a GL error.
};

// On an EGL display, which may be NULL. False, and closed, if it lacks what drawing takes.
bool device_open(struct device *device, void *display, int index);
void device_close(struct device *device);

// False from the first error or reset on. Ask before trusting anything that was read back.
bool device_is_sound(struct device *device);

// Names the fault, and returns false.
bool device_explain_fault(const struct device *device, struct error *err);

// For the lists of EGL and GL, which may be NULL.
bool extensions_include(const char *extensions, const char *name);
