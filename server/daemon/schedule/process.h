// One worker process, as the server sees it.
#pragma once
#include <uv.h>

#include "common/scene/job.h"

struct process;

struct process_events {
    void (*ready)(void *context, const struct device_info *device);
    void (*reported)(void *context, const struct report *report);
    // The last call. The process is gone, so it can no longer write to the frame arena.
    void (*exited)(void *context, const char *why, bool signalled);
};

struct process_params {
    uv_loop_t *loop;
    const char *program, *device;
    const char *gpu_failure; // Unless NULL, why the worker must take the CPU if `device` allows it.
    enum culling culling;
    bool background; // It gives way to the server, to clients and to the lanes.
    bool first;      // It tests its device, which stands for all of that kind.
    int worlds_fd, frames_fd;
    atomic_int *spare_cores; // In the frame arena.
    const struct process_events *events;
    void *context;
};

struct process *process_start(const struct process_params *params, struct error *err);
int process_id(const struct process *process);

// Orders gather until the flush, which itself waits while further reports are about to be handled.
void process_send(struct process *process, const struct order *order);
void process_flush(struct process *process);

// Lets it exit by itself once it has finished what it has.
void process_dismiss(struct process *process);
void process_kill(struct process *process);
