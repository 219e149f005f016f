#include "robot_files.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MESH_FOLDERS "meshes mesh"

enum { WORKSPACE_DEPTH = 3, WORKSPACE_FOLDERS = 20000 };

void robot_territory_init(struct territory *territory, const char *urdf)
{
    territory_init(territory, urdf, NULL);
    char *owned = memcpy(territory->owned, territory->folders[0], PATH_MAX);
    if (!path_starts_with_any(path_name(owned), "urdf urdfs xacro") || !territory_up(owned)) {
        *owned = '\0';
    }
}

// The folder with this number among those that ROS's variables list; empty if it is not there.
static bool ros_folder(int number, char *folder)
{
    const char *const lists[][2] = {{getenv("ROS_PACKAGE_PATH"), ""},
                                    {getenv("AMENT_PREFIX_PATH"), "/share"}};
    for (int i = 0; i < 2; i++) {
        for (const char *at = lists[i][0]; at && *(at += strspn(at, ":")); at += strcspn(at, ":")) {
            if (number-- == 0) {
                char given[PATH_MAX];
                snprintf(given, sizeof given, "%.*s%s", (int)strcspn(at, ":"), at, lists[i][1]);
                *folder = realpath(given, folder) ? '/' : '\0';
                return true;
            }
        }
    }
    return false;
}

bool robot_is_installed(const char *file)
{
    char path[PATH_MAX], root[PATH_MAX];
    for (int i = 0; ros_folder(i, root) && path_absolute(file, path); i++) {
        if (path_within(path, root)) {
            return true;
        }
    }
    return false;
}

static bool declares(const char *folder, const char *name)
{
    char path[PATH_MAX], text[16 << 10];
    FILE *file =
        path_join(path, folder, "package.xml") && path_is_file(path) ? fopen(path, "re") : NULL;
    if (!file) {
        return false;
    }
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    const char *tag = strstr(text, "<name>"),
               *own = tag ? tag + 6 + strspn(tag + 6, " \t\r\n") : "";
    return strcspn(own, "< \t\r\n") == strlen(name) && strncmp(own, name, strlen(name)) == 0;
}

static bool has_name(const char *folder, const char *name)
{
    return strcmp(path_name(folder), name) == 0 || declares(folder, name);
}

// Leaves `folder` at the package, if one lies exactly so deep below it.
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it.
static bool descend(char *folder, const char *name, int depth, int *budget)
{
    if (depth == 0) {
        return --*budget > 0 && has_name(folder, name);
    }
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort);
    bool found = false;
    for (int i = 0; i < count; i++) {
        const char *entry = entries[i]->d_name;
        if (!found && *budget > 0 && *entry != '.' && path_join(folder, folder, entry) &&
            !(found = path_is_folder(folder) && descend(folder, name, depth - 1, budget))) {
            path_up(folder);
        }
        free(entries[i]);
    }
    free(count < 0 ? NULL : (void *)entries);
    return found;
}

static bool find_package(const char *start, const char *name, char *folder)
{
    if (!name[strspn(name, ".")] || strchr(name, '/')) {
        return false;
    }
    memcpy(folder, start, PATH_MAX);
    do {
        if (has_name(folder, name)) {
            return true;
        }
    } while (path_up(folder));
    // Packages of one workspace lie side by side.
    char up[PATH_MAX];
    memcpy(up, start, sizeof up);
    for (int level = 0, near = true; level == 0 || *up; level++) {
        if (path_join(folder, up, name) &&
            (declares(folder, name) || (near && level <= 2 && path_is_folder(folder)))) {
            return true;
        }
        *up = up[1] ? '/' : '\0';
        near = territory_up(up);
    }
    for (int i = 0; ros_folder(i, up); i++) {
        if (*up && path_join(folder, up, name) && path_is_folder(folder)) {
            return true;
        }
        for (int depth = 0, budget = WORKSPACE_FOLDERS; *up && depth <= WORKSPACE_DEPTH; depth++) {
            if (descend(memcpy(folder, up, sizeof up), name, depth, &budget)) {
                return true;
            }
        }
    }
    return false;
}

static bool is_in_mesh_folder(const char *target, const char *folder)
{
    for (const char *at = path_within(target, folder); at && *at; at += strspn(at, "/")) {
        if (path_starts_with_any(at, MESH_FOLDERS)) {
            return true;
        }
        at += strcspn(at, "/");
    }
    return false;
}

// A folder that does not declare itself a package could be any of the user's.
static bool package_gives(const char *package, const char *target, enum role role)
{
    char root[PATH_MAX], up[PATH_MAX];
    const char *path = realpath(package, root) ? path_within(target, root) : NULL;
    const char *names = role == ROLE_IMAGE ? MESH_FOLDERS " textures materials" : MESH_FOLDERS;
    return path && path_join(up, root, "file") && territory_up(up) && // It is not home or above.
           (territory_is_package(root) || path_starts_with_any(path, names));
}

// It is in the package that was named, or among the meshes of a robot nearby.
static bool is_shared(const char *start, const char *target, const char *package, enum role role)
{
    char up[PATH_MAX];
    bool shared = package && package_gives(package, target, role);
    memcpy(up, start, sizeof up);
    for (int level = 0; !shared && level < 2 && territory_up(up); level++) {
        shared = is_in_mesh_folder(target, up);
    }
    return shared && role_suits(role, target);
}

// Walks on from `file`.
static bool take(const struct territory *robot, const char *package, const char *place,
                 enum role role, char *file)
{
    char target[PATH_MAX];
    return path_walk(file, place) && territory_resolve(robot, file, role, target) &&
           (territory_holds(robot, target, role) || robot_is_installed(file) ||
            is_shared(robot->folders[0], target, package, role));
}

bool robot_find_file(const struct territory *robot, const char *package, const char *place,
                     enum role role, char *file)
{
    char folder[PATH_MAX];
    if (find_package(robot->folders[0], package, folder) &&
        take(robot, folder, place, role, memcpy(file, folder, sizeof folder))) {
        return true;
    }
    if (!*package && *place == '/') {
        return take(robot, NULL, place, role, memcpy(file, "/", 2));
    }
    // PyBullet's robots use the prefix for plain relative paths.
    memcpy(folder, robot->folders[0], sizeof folder);
    for (int level = 0; level == 0 || (level == 1 && territory_up(folder)); level++) {
        if (path_walk(memcpy(file, folder, sizeof folder), package) &&
            take(robot, NULL, place, role, file)) {
            return true;
        }
    }
    return false;
}
