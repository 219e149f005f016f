#include "bundle.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "failure.h"
#include "robot_files.h"

enum { DEEPEST_FOLDER = 16, MOST_GIVEN = 1 << 20 };

bool bundle_unreadable(const char *path, struct lenscast_error *err)
{
    return fail(err, errno == ENOENT ? LENSCAST_NOT_FOUND : LENSCAST_INVALID_ARGUMENT,
                "cannot read %s: %s", path, strerror(errno));
}

static bool has_extension(const char *path, const char *extensions)
{
    const char *extension = strrchr(path_name(path), '.');
    return extension && path_starts_with_any(extension, extensions);
}

static bool is_robot(const struct bundle *bundle, size_t index)
{
    return index == 0 && has_extension(bundle->files[0].path, ".urdf");
}

bool bundle_may_refer(const struct bundle *bundle, size_t index)
{
    const struct bundle_file *file = &bundle->files[index];
    return is_robot(bundle, index) || file->role == ROLE_LIBRARY ||
           (file->role == ROLE_MESH && has_extension(file->path, ".obj .ply .dae .fbx .gltf .glb"));
}

// Copies the name and path of `wanted`.
static bool add_file(struct bundle *bundle, struct bundle_file wanted, struct lenscast_error *err)
{
    for (size_t i = 1; i < bundle->count; i++) {
        if (strcmp(bundle->files[i].name, wanted.name) == 0) {
            return true;
        }
    }
    struct stat status;
    if (stat(wanted.path, &status) != 0) {
        return bundle_unreadable(wanted.path, err);
    }
    size_t size = (size_t)status.st_size;
    if (!S_ISREG(status.st_mode)) {
        return fail(err, LENSCAST_INVALID_ARGUMENT, "%s is not a file", wanted.path);
    }
    if (bundle->count == LIMIT_ATTACHMENTS || size > LIMIT_FRAME_BYTES - bundle->bytes) {
        return fail(err, LENSCAST_LIMIT_EXCEEDED,
                    "%s and its side files are more than 4 GiB or %d files",
                    bundle->count ? bundle->files[0].path : wanted.path, LIMIT_ATTACHMENTS);
    }
    FILE *opened = fopen(wanted.path, "rbe");
    if (!opened) {
        return bundle_unreadable(wanted.path, err);
    }
    void *data = malloc(size + 1);
    struct bundle_file *file = &bundle->files[bundle->count++];
    *file = wanted;
    file->name = strdup(wanted.name);
    file->path = strdup(wanted.path);
    file->content = (struct lenscast_bytes){data, data ? fread(data, 1, size, opened) : 0};
    bundle->bytes += size;
    bool ok = data && file->name && file->path
                  ? !ferror(opened) || bundle_unreadable(wanted.path, err)
                  : fail_for_memory(err);
    fclose(opened);
    return ok;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

// In the same order in every locale, so that the same files give the same hash.
static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool note_given(struct bundle *bundle, const char *path, struct lenscast_error *err)
{
    size_t count = bundle->given_count;
    if (count == MOST_GIVEN) {
        return fail(err, LENSCAST_LIMIT_EXCEEDED, "the folders hold more than %d files",
                    MOST_GIVEN);
    }
    char **given = count & (count - 1) // It has room up to the next power of two.
                       ? bundle->given
                       : (char **)realloc((void *)bundle->given, (2 * count + 1) * sizeof *given);
    bundle->given = given ? given : bundle->given;
    bundle->given_count += given && (given[count] = strdup(path));
    return bundle->given_count > count || fail_for_memory(err);
}

// Within a folder (`depth` above 0), whatever cannot be a side file is passed over.
// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_FOLDER bounds it.
static bool add_given(struct bundle *bundle, char *path, int depth, struct lenscast_error *err)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        return depth > 0 || bundle_unreadable(path, err);
    }
    if (S_ISREG(status.st_mode)) {
        bool wanted = depth == 0;
        for (enum role role = 0; role < ROLES; role++) {
            wanted |= role_suits(role, path);
        }
        return !wanted || note_given(bundle, path, err);
    }
    if (!S_ISDIR(status.st_mode)) {
        return depth > 0 || fail(err, LENSCAST_INVALID_ARGUMENT, "%s is not a file", path);
    }
    if (depth == DEEPEST_FOLDER) {
        return fail(err, LENSCAST_LIMIT_EXCEEDED, "%s is %d folders deep; do links make a loop?",
                    path, depth);
    }
    struct dirent **entries;
    int count = scandir(path, &entries, is_visible, by_name);
    if (count < 0) {
        return bundle_unreadable(path, err);
    }
    bool ok = true;
    for (int i = 0; i < count; i++) {
        if (ok && path_join(path, path, entries[i]->d_name)) {
            ok = add_given(bundle, path, depth + 1, err);
            path_up(path);
        }
        free(entries[i]);
    }
    free((void *)entries);
    return ok;
}

struct bundle *bundle_create(char *const *paths, size_t count, struct lenscast_error *err)
{
    struct bundle *bundle = calloc(1, sizeof *bundle);
    struct bundle_file model = {
        .name = (char *)path_name(paths[0]), .path = paths[0], .role = ROLE_MESH};
    bool ok = bundle ? add_file(bundle, model, err) : fail_for_memory(err);
    for (size_t i = 1; ok && i < count; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s", paths[i]);
        ok = add_given(bundle, path, 0, err);
    }
    if (!ok) {
        bundle_destroy(bundle);
        return NULL;
    }
    if (is_robot(bundle, 0)) {
        robot_territory_init(&bundle->territory, paths[0]);
    } else {
        territory_init(&bundle->territory, paths[0], NULL);
    }
    return bundle;
}

void bundle_destroy(struct bundle *bundle)
{
    for (size_t i = 0; bundle && i < bundle->count; i++) {
        free(bundle->files[i].name);
        free(bundle->files[i].path);
        free((void *)bundle->files[i].content.data);
    }
    for (size_t i = 0; bundle && i < bundle->given_count; i++) {
        free(bundle->given[i]);
    }
    free(bundle ? (void *)bundle->given : NULL);
    free(bundle);
}

// Undoes the percent-encoding. What is too long for a path is cut, and so leads nowhere.
static const char *decode(const cJSON *place, char *out)
{
    const char *at = cJSON_IsString(place) ? place->valuestring : "";
    size_t size = 0;
    for (; *at && size < PATH_MAX - 1; size++) {
        bool encoded = *at == '%' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2]);
        out[size] = (char)(encoded ? strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : *at);
        at += encoded ? 3 : 1;
    }
    out[size] = '\0';
    return out;
}

// By whole names, and in any letter case.
static bool ends_in(const char *path, const char *end)
{
    size_t size = strlen(path), tail = strlen(end);
    return tail > 0 && tail <= size && strcasecmp(path + size - tail, end) == 0 &&
           (tail == size || path[size - tail - 1] == '/' || path[size - tail - 1] == '\\');
}

static bool copy_given_ending(const struct bundle *bundle, const char *end, char *file)
{
    for (size_t i = 0; i < bundle->given_count; i++) {
        if (ends_in(bundle->given[i], end)) {
            return snprintf(file, PATH_MAX, "%s", bundle->given[i]) > 0;
        }
    }
    return false;
}

// The caller's files come first: those that the reference leads to, then those that end as it does.
enum search { AT_GIVEN, LIKE_GIVEN, IN_TERRITORY, SEARCHES };

static bool find_side_file(const struct bundle *bundle, const struct bundle_file *referrer,
                           const cJSON *places, enum role role, char *file)
{
    struct territory of_mesh;
    const struct territory *territory = referrer->owner ? &of_mesh : &bundle->territory;
    if (referrer->owner) {
        territory_init(&of_mesh, bundle->files[referrer->owner].path, &bundle->territory);
    }
    char own[PATH_MAX], place[PATH_MAX], target[PATH_MAX];
    snprintf(own, sizeof own, "%s", referrer->path);
    path_up(own);
    const char *folders[] = {own, territory->folders[0], territory->folders[1]};
    for (enum search search = bundle->given_count ? 0 : IN_TERRITORY; search < SEARCHES; search++) {
        const cJSON *item;
        cJSON_ArrayForEach (item, places) {
            decode(item, place);
            if (search == LIKE_GIVEN && copy_given_ending(bundle, place, file)) {
                return true;
            }
            for (int i = 0; search != LIKE_GIVEN && i < 3; i++) {
                if (!*folders[i] || (i > 0 && strcmp(folders[i], folders[i - 1]) == 0) ||
                    !path_walk(memcpy(file, folders[i], PATH_MAX), place)) {
                    continue;
                }
                if (search == AT_GIVEN
                        ? path_absolute(file, target) && copy_given_ending(bundle, target, file)
                        : role_suits(role, place) &&
                              territory_resolve(territory, file, role, target) &&
                              (territory_holds(territory, target, role) ||
                               (referrer->owner && robot_is_installed(file)))) {
                    return true;
                }
            }
        }
    }
    return false;
}

// A given file goes by its path from the folder that it shares with the URDF, and the longest that
// the reference ends in wins. The importer then sees to it that no package gets another's files.
static const char *given_to_robot(const struct bundle *bundle, const char *reference, char *file)
{
    const char *best = "", *urdf = bundle->files[0].path;
    for (size_t i = 0; i < bundle->given_count; i++) {
        const char *path = bundle->given[i], *name = path;
        for (size_t at = 0; path[at] && path[at] == urdf[at]; at++) {
            name = path[at] == '/' ? path + at + 1 : name;
        }
        if (strlen(name) > strlen(best) && ends_in(reference, name) &&
            strcmp(reference + strlen(reference) - strlen(name), name) == 0) {
            best = name;
            snprintf(file, PATH_MAX, "%s", path);
        }
    }
    return *best ? best : NULL;
}

static bool follow_robot(struct bundle *bundle, const cJSON *reference, enum role role,
                         struct lenscast_error *err)
{
    char file[PATH_MAX], place[PATH_MAX];
    const char *written = text_member(reference, "name"),
               *package = text_member(reference, "package");
    const char *name = given_to_robot(bundle, written, file);
    const cJSON *places = member(reference, "places"), *item;
    cJSON_ArrayForEach (item, places) {
        if (!name &&
            robot_find_file(&bundle->territory, package, decode(item, place), role, file)) {
            name = written;
        }
    }
    struct bundle_file found = {
        .name = (char *)name, .path = file, .role = role, .owner = bundle->count};
    return name ? add_file(bundle, found, err)
                : role != ROLE_MESH ||
                      fail(err, LENSCAST_BAD_MODEL,
                           "%s: line %llu: the mesh '%s' did not come with the robot: it is "
                           "missing or far away; give its package in side_files",
                           bundle->files[0].path,
                           (unsigned long long)whole_member(reference, "line"), written);
}

bool bundle_follow(struct bundle *bundle, size_t referrer, const cJSON *reference,
                   struct lenscast_error *err)
{
    static const char *const roles[] = {[ROLE_LIBRARY] = "library",
                                        [ROLE_BUFFER] = "buffer",
                                        [ROLE_IMAGE] = "image",
                                        [ROLE_MESH] = "mesh",
                                        [ROLE_HINT] = "hint"};
    enum role role = 0;
    while (role < ROLES && strcmp(roles[role], text_member(reference, "role")) != 0) {
        role++;
    }
    // Each kind of file may ask for only some roles, so that no server can lead a client on.
    if (is_robot(bundle, referrer)) {
        return role < ROLE_IMAGE || role == ROLES || follow_robot(bundle, reference, role, err);
    }
    const struct bundle_file *from = &bundle->files[referrer];
    bool in_library = from->role == ROLE_LIBRARY;
    char file[PATH_MAX], *name;
    if ((in_library ? role != ROLE_IMAGE : role > ROLE_IMAGE) ||
        !find_side_file(bundle, from, member(reference, "places"), role, file)) {
        return true;
    }
    size_t prefix = in_library ? (size_t)(path_name(from->name) - from->name)
                    : referrer ? strlen(from->name)
                               : 0;
    if (asprintf(&name, "%.*s%s%s", (int)prefix, from->name, referrer && !in_library ? "/" : "",
                 text_member(reference, "name")) < 0) {
        return fail_for_memory(err);
    }
    struct bundle_file found = {.name = name, .path = file, .role = role, .owner = from->owner};
    bool ok = add_file(bundle, found, err);
    free(name);
    return ok;
}
