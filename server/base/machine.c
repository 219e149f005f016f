#include "base/machine.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"

// Returns how many of the first two fields are positive numbers; "max" and -1 are not.
static int read_numbers(const char *folder, const char *name, double numbers[2])
{
    char path[PATH_MAX + 64], line[128];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file) {
        return 0;
    }
    int count = 0;
    char *rest = fgets(line, sizeof line, file);
    while (rest && count < 2 && (numbers[count] = strtod(rest, &rest)) > 0) {
        count++;
    }
    fclose(file);
    return count;
}

// The lowest limit on the way from our version 2 control group up to the root.
static double group_limit(const char *name)
{
    static const char root[] = "/sys/fs/cgroup";
    char folder[PATH_MAX], line[PATH_MAX / 2];
    memcpy(folder, root, sizeof root);
    FILE *file = fopen("/proc/self/cgroup", "re");
    while (file && fgets(line, sizeof line, file)) {
        if (strncmp(line, "0::", 3) == 0) {
            snprintf(folder, sizeof folder, "%s%.*s", root, (int)strcspn(line + 3, "\n"), line + 3);
        }
    }
    if (file) {
        fclose(file);
    }
    double lowest = INFINITY, numbers[2];
    for (; strlen(folder) >= strlen(root); *strrchr(folder, '/') = '\0') {
        int count = read_numbers(folder, name, numbers);
        if (count > 0) {
            lowest = fmin(lowest, count == 2 ? numbers[0] / numbers[1] : numbers[0]);
        }
    }
    return lowest;
}

int machine_cores(void)
{
    cpu_set_t allowed;
    double cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                       ? CPU_COUNT(&allowed)
                       : (double)sysconf(_SC_NPROCESSORS_ONLN);
    double quota[2], period[2];
    if (read_numbers("/sys/fs/cgroup/cpu", "cpu.cfs_quota_us", quota) > 0 &&
        read_numbers("/sys/fs/cgroup/cpu", "cpu.cfs_period_us", period) > 0) {
        cores = fmin(cores, quota[0] / period[0]);
    }
    return (int)fmax(1, ceil(fmin(cores, group_limit("cpu.max"))));
}

size_t machine_memory(void)
{
    double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE), limit[2];
    if (read_numbers("/sys/fs/cgroup/memory", "memory.limit_in_bytes", limit) > 0) {
        bytes = fmin(bytes, limit[0]);
    }
    // The arenas reserve more addresses than they fill, and so do the driver and the allocator.
    struct rlimit addresses;
    if (getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur != RLIM_INFINITY) {
        bytes = fmin(bytes, (double)addresses.rlim_cur / 4);
    }
    return (size_t)fmin(bytes, group_limit("memory.max"));
}

char *machine_find_program(const char *name, const char *build_folder)
{
    char folder[PATH_MAX] = "";
    if (readlink("/proc/self/exe", folder, sizeof folder - 1) <= 0) {
        return NULL;
    }
    *strrchr(folder, '/') = '\0';
    const char *places[] = {".", build_folder};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char path[PATH_MAX + 128];
        snprintf(path, sizeof path, "%s/%s/%s", folder, places[i], name);
        if (access(path, X_OK) == 0) {
            return memory_copy_text(path);
        }
    }
    return NULL;
}
