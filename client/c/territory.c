#include "territory.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define MESHES ".obj .ply .stl .3mf .dae .fbx .gltf .glb"

bool role_suits(enum role role, const char *path)
{
    static const char *const extensions[] = {
        [ROLE_LIBRARY] = ".mtl",
        [ROLE_BUFFER] = ".bin .glbin .glbuf",
        [ROLE_IMAGE] = (".png .jpg .jpeg .bmp .tga .gif .psd .hdr .ppm .pgm .pnm "
                        ".webp .avif .tif .tiff .exr .ktx2 .heic .heif .hif"),
        [ROLE_MESH] = MESHES,
        [ROLE_HINT] = MESHES};
    const char *name = path_name(path), *extension = strrchr(name, '.');
    return extension && extension > name && path_starts_with_any(extension, extensions[role]);
}

bool territory_up(char *folder)
{
    char records[4096], home[PATH_MAX];
    struct passwd record, *user = NULL;
    const char *given = getenv("HOME");
    if (!given && getpwuid_r(getuid(), &record, records, sizeof records, &user) == 0 && user) {
        given = user->pw_dir;
    }
    if (!given || !realpath(given, home)) {
        snprintf(home, sizeof home, "%s", given && *given == '/' ? given : "/");
    }
    return path_up(folder) && !path_within(home, folder);
}

bool territory_is_package(const char *folder)
{
    static const char *const marks[] = {"package.xml", "model.config", "manifest.xml", NULL};
    char file[PATH_MAX];
    for (const char *const *mark = marks; *mark; mark++) {
        if (path_join(file, folder, *mark) && path_is_file(file)) {
            return true;
        }
    }
    return false;
}

void territory_init(struct territory *territory, const char *model, const struct territory *robot)
{
    *territory = (struct territory){.robot = robot};
    if (!path_absolute(model, territory->folders[0]) || !realpath(model, territory->folders[1])) {
        *territory->folders[0] = *territory->folders[1] = '\0';
        return;
    }
    territory->is_link = strcmp(territory->folders[0], territory->folders[1]) != 0;
    for (int i = 0; i < 2; i++) {
        path_up(territory->folders[i]);
        char *package = memcpy(territory->packages[i], territory->folders[i], PATH_MAX);
        while (*package && !territory_is_package(package)) {
            *package = territory_up(package) ? '/' : '\0';
        }
    }
}

bool territory_resolve(const struct territory *territory, const char *file, enum role role,
                       char *target)
{
    if (!realpath(file, target) || !path_is_file(target) || access(target, R_OK) != 0) {
        return false;
    }
    // Download caches link every file of a model to one folder of nameless blobs.
    const char *name = path_within(target, territory->folders[1]);
    return role_suits(role, target) || (territory->is_link && name && !strpbrk(name, "./"));
}

static bool owns(const struct territory *territory, const char *target)
{
    return path_within(target, territory->folders[0]) ||
           path_within(target, territory->folders[1]) ||
           path_within(target, territory->packages[0]) ||
           path_within(target, territory->packages[1]) || path_within(target, territory->owned);
}

static bool in_texture_folder(const char *folder, const char *target)
{
    static const char *const names[] = {"textures texture images materials maps tex sourceimages",
                                        "textures materials"};
    char up[PATH_MAX];
    memcpy(up, folder, sizeof up);
    for (int level = 0; level < 2 && territory_up(up); level++) {
        const char *path = path_within(target, up), *rest = path ? strchr(path, '/') : NULL;
        // Gazebo's models share textures with the models beside them.
        if (rest && (path_starts_with_any(path, names[level]) ||
                     strncasecmp(rest, "/materials/textures/", 20) == 0)) {
            return true;
        }
    }
    return false;
}

bool territory_holds(const struct territory *territory, const char *target, enum role role)
{
    return owns(territory, target) || (territory->robot && owns(territory->robot, target)) ||
           (role < ROLE_MESH && (in_texture_folder(territory->folders[0], target) ||
                                 in_texture_folder(territory->folders[1], target)));
}
