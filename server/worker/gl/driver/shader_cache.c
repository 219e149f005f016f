#include "worker/gl/driver/shader_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { INDEX_BYTES = 2 << 20 }; // More than that file takes when it is filled.

// 0, or the errno.
static int try_writing(const char *folder)
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/.lenscast-XXXXXX", folder);
    int file = mkstemp(path);
    if (file < 0) {
        return errno;
    }
    unlink(path);
    int failure = posix_fallocate(file, 0, INDEX_BYTES);
    return close(file) != 0 && !failure ? errno : failure;
}

void shader_cache_check_room(void)
{
    const char *given = getenv("MESA_SHADER_CACHE_DIR"), *home = getenv("HOME");
    given = given ? given : getenv("XDG_CACHE_HOME");
    if (!given && !home) {
        return;
    }
    char folder[PATH_MAX], *slash;
    snprintf(folder, sizeof folder, given ? "%s" : "%s/.cache", given ? given : home);
    int failure;
    while ((failure = try_writing(folder)) == ENOENT && (slash = strrchr(folder, '/'))) {
        *slash = '\0'; // Mesa would make the folder.
    }
    if (failure == ENOSPC || failure == EDQUOT) {
        setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
    }
}
