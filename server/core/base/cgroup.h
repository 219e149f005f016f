// The limits of a process's control groups and of those above them, in versions 1 and 2.
#pragma once

struct cgroup_limits {
    double bytes, cores; // Infinite if there is none.
};

// `process` is its folder in /proc.
struct cgroup_limits cgroup_read_limits(const char *process);
