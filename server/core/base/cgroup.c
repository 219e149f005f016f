#include "core/base/cgroup.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/file.h"

// A line of /proc/self/cgroup. Version 2 lists no controllers.
struct group {
    const char *controllers, *path;
};

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return fopen(path, "re");
}

// A file's first number, over its second if it has one. "max" and -1 are no limit.
static double read_limit(const char *folder, const char *name)
{
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    double numbers[2] = {0, 1};
    file_read_numbers(path, numbers, 2);
    return numbers[0] > 0 ? numbers[0] / numbers[1] : INFINITY;
}

// Version 1 gives the limit of ancestors that a container cannot see only here.
static double read_inherited_limit(const char *folder)
{
    static const char key[] = "hierarchical_memory_limit ";
    double bytes = INFINITY;
    char line[128];
    FILE *file = open_in(folder, "memory.stat");
    while (file && fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) == 0) {
            bytes = strtod(line + strlen(key), NULL);
        }
    }
    if (file) {
        fclose(file);
    }
    return bytes;
}

static void climb(const char *mount, const char *path, struct cgroup_limits *limits)
{
    static const char *const memory[] = {"memory.max", "memory.high", "memory.limit_in_bytes"};
    char folder[PATH_MAX];
    if (mount[0] != '/' || snprintf(folder, sizeof folder, "%s%s", mount, path) >= PATH_MAX) {
        return;
    }
    limits->bytes = fmin(limits->bytes, read_inherited_limit(folder));
    for (; strlen(folder) >= strlen(mount); *strrchr(folder, '/') = '\0') {
        for (size_t i = 0; i < COUNT_OF(memory); i++) {
            limits->bytes = fmin(limits->bytes, read_limit(folder, memory[i]));
        }
        double period = read_limit(folder, "cpu.cfs_period_us");
        limits->cores =
            fmin(limits->cores, isfinite(period) ? read_limit(folder, "cpu.cfs_quota_us") / period
                                                 : read_limit(folder, "cpu.max"));
    }
}

static bool lists(const char *list, const char *name)
{
    size_t size = strlen(name);
    for (const char *item = list; (item = strstr(item, name)); item++) {
        if ((item == list || item[-1] == ',') && (!item[size] || item[size] == ',')) {
            return true;
        }
    }
    return false;
}

// A container's mount shows only the part of the tree below its root.
static void follow_mount(char *line, const struct group *group, struct cgroup_limits *limits)
{
    char root[1024], mount[1024], type[16], options[256];
    const char *tail = strstr(line, " - ");
    if (!tail || sscanf(line, "%*s %*s %*s %1023s %1023s", root, mount) != 2 ||
        sscanf(tail, " - %15s %*s %255s", type, options) != 2) {
        return;
    }
    bool same_tree = *group->controllers
                         ? strcmp(type, "cgroup") == 0 && lists(options, group->controllers)
                         : strcmp(type, "cgroup2") == 0;
    size_t hidden = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (same_tree && strncmp(group->path, root, hidden) == 0 &&
        (group->path[hidden] == '/' || !group->path[hidden])) {
        climb(mount, group->path + hidden, limits);
    }
}

static void follow_group(const char *process, const struct group *group,
                         struct cgroup_limits *limits)
{
    // Also the usual place, since systemd and sandboxes put links or copies there.
    char line[PATH_MAX];
    snprintf(line, sizeof line, "/sys/fs/cgroup%s%s", *group->controllers ? "/" : "",
             group->controllers);
    climb(line, group->path, limits);
    FILE *mounts = open_in(process, "mountinfo");
    while (mounts && fgets(line, sizeof line, mounts)) {
        follow_mount(line, group, limits);
    }
    if (mounts) {
        fclose(mounts);
    }
}

struct cgroup_limits cgroup_read_limits(const char *process)
{
    struct cgroup_limits limits = {.bytes = INFINITY, .cores = INFINITY};
    char line[PATH_MAX];
    FILE *groups = open_in(process, "cgroup");
    while (groups && fgets(line, sizeof line, groups)) {
        char *rest = line;
        strsep(&rest, ":");
        struct group group = {.controllers = strsep(&rest, ":")};
        group.path = strsep(&rest, "\n");
        if (group.path && (!*group.controllers || lists(group.controllers, "memory") ||
                           lists(group.controllers, "cpu"))) {
            follow_group(process, &group, &limits);
        }
    }
    if (groups) {
        fclose(groups);
    }
    return limits;
}
