// System calls that are newer than the headers with which a wheel is built. Without these, it would
// have no sandbox on any kernel.
#pragma once
#include <stdint.h>
#include <sys/syscall.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

#ifndef SYS_landlock_create_ruleset
#define SYS_landlock_create_ruleset 444
#define SYS_landlock_add_rule 445
#define SYS_landlock_restrict_self 446
#endif

enum { LANDLOCK_GET_VERSION = 1, LANDLOCK_PATH_RULE = 1 };

enum landlock_right {
    LANDLOCK_WRITE_FILE = 1 << 1,
    LANDLOCK_READ_FILE = 1 << 2,
    LANDLOCK_REMOVE_FILE = 1 << 5,
    LANDLOCK_MAKE_FILE = 1 << 8,
};

struct __attribute__((packed)) landlock_path_rule {
    uint64_t rights;
    int32_t file;
};
