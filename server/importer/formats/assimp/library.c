#include "importer/formats/assimp/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>

#include "core/base/memory.h"
#include "importer/process/confine.h"

#define SLOT(name) {#name, &assimp_library.name},

enum { LIBRARY_BYTES = 48 << 20 }; // More than it maps, with those that it needs.

struct assimp_library assimp_library;

bool assimp_library_load(struct error *err)
{
    static const struct {
        const char *name;
        void *pointer;
    } slots[] = {ASSIMP_FUNCTIONS(SLOT)};
    void *library = dlopen(ASSIMP_FILE, RTLD_LAZY);
    library = library ? library : dlopen(ASSIMP_FOLDER "/" ASSIMP_FILE, RTLD_LAZY);
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        void *function = library ? dlsym(library, slots[i].name) : NULL;
        if (!function) {
            confine_need_room(LIBRARY_BYTES);
            return error_fail(err, ERROR_INTERNAL, "this file needs assimp, which did not load: %s",
                              dlerror());
        }
        memcpy(slots[i].pointer, &function, sizeof function);
    }
    return true;
}

bool assimp_library_lies_in(const char *folder)
{
    char path[PATH_MAX];
    return realpath(ASSIMP_FOLDER "/" ASSIMP_FILE, path) &&
           strncmp(path, folder, strlen(folder)) == 0 &&
           strrchr(path, '/') == path + strlen(folder);
}
