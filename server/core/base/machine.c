#include "core/base/machine.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/cgroup.h"

static size_t resource_limit(int resource)
{
    struct rlimit limit;
    bool limited = getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    return limited ? (size_t)limit.rlim_cur : SIZE_MAX;
}

int machine_cores(void)
{
    cpu_set_t allowed;
    double cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                       ? CPU_COUNT(&allowed)
                       : (double)sysconf(_SC_NPROCESSORS_ONLN);
    return (int)fmax(1, ceil(fmin(cores, cgroup_read_limits("/proc/self").cores)));
}

size_t machine_memory(void)
{
    double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return (size_t)fmin(bytes, cgroup_read_limits("/proc/self").bytes);
}

size_t machine_address_space(void)
{
    return resource_limit(RLIMIT_AS);
}

size_t machine_file_size(void)
{
    return resource_limit(RLIMIT_FSIZE);
}

struct machine_note machine_limit_note(void)
{
    struct machine_note note = {""};
    size_t addresses = machine_address_space(), data = resource_limit(RLIMIT_DATA);
    size_t least = addresses <= data ? addresses : data;
    if (least != SIZE_MAX) {
        snprintf(note.text, sizeof note.text,
                 "; the cause may be the limit of %zu MB for each process (ulimit -%c)",
                 least >> 20, addresses <= data ? 'v' : 'd');
    }
    return note;
}

char *machine_find_program(const char *name)
{
    char folder[PATH_MAX] = "";
    if (readlink("/proc/self/exe", folder, sizeof folder - 1) <= 0) {
        return NULL;
    }
    *strrchr(folder, '/') = '\0';
    char path[PATH_MAX + 128];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return access(path, X_OK) == 0 ? strdup(path) : NULL;
}
