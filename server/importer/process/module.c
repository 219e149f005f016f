#include "importer/process/module.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "importer/process/confine.h"

enum { LIBRARY_BYTES = 48 << 20 }; // More than any maps, with those that it needs.

static const char *const names[MODULE_COUNT] = {"avif", "draco", "exr", "tiff"};

// Ends in a slash. NULL if the program cannot find itself.
static const char *own_folder(void)
{
    static char folder[PATH_MAX];
    if (!*folder && readlink("/proc/self/exe", folder, sizeof folder - 1) > 0) {
        strrchr(folder, '/')[1] = '\0';
    }
    return *folder ? folder : NULL;
}

const char *module_path(enum module module)
{
    static char paths[MODULE_COUNT][PATH_MAX + 32];
    const char *folder = own_folder();
    if (!folder) {
        return NULL;
    }
    snprintf(paths[module], sizeof paths[module], "%slenscast-import-%s.so", folder, names[module]);
    return paths[module];
}

const char *module_bundled_libraries(void)
{
    static char path[PATH_MAX + 32];
    const char *folder = own_folder();
    if (!folder) {
        return NULL;
    }
    snprintf(path, sizeof path, "%s../libexec/lenscast", folder);
    return access(path, F_OK) == 0 ? path : NULL;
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
