#include "importer/process/module.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "importer/process/confine.h"

enum { LIBRARY_BYTES = 48 << 20 }; // More than any maps, with those that it needs.

static const char *const names[MODULE_COUNT] = {"avif", "draco", "exr", "tiff"};

const char *module_path(enum module module)
{
    static char program[PATH_MAX], paths[MODULE_COUNT][PATH_MAX + 32];
    if (!*program && readlink("/proc/self/exe", program, sizeof program - 1) <= 0) {
        return NULL;
    }
    snprintf(paths[module], sizeof paths[module], "%.*s/lenscast-import-%s.so",
             (int)(strrchr(program, '/') - program), program, names[module]);
    return paths[module];
}

bool module_load(enum module module, void *function, struct error *err)
{
    char symbol[32];
    snprintf(symbol, sizeof symbol, "%s_decode", names[module]);
    const char *path = module_path(module);
    void *library = path ? dlopen(path, RTLD_LAZY) : NULL;
    void *found = library ? dlsym(library, symbol) : NULL;
    if (!found) {
        confine_need_room(LIBRARY_BYTES);
        return error_fail(err, ERROR_INTERNAL, "needs a part of the server that did not load: %s",
                          path ? dlerror() : "there is no /proc");
    }
    memcpy(function, &found, sizeof found);
    return true;
}
