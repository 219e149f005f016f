#include "paths.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

bool path_join(char *out, const char *folder, const char *name)
{
    size_t start = strcmp(folder, "/") == 0 ? 0 : strlen(folder), size = strlen(name) + 1;
    if (start + 1 + size > PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memmove(out, folder, start); // NOLINT(bugprone-not-null-terminated-result): `name` ends it.
    out[start] = '/';
    memcpy(out + start + 1, name, size);
    return true;
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_absolute(const char *path, char *out)
{
    const char *name = path_name(path);
    if (!*name || *name == '.') {
        return realpath(path, out) != NULL;
    }
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
    return realpath(folder, out) && path_join(out, out, name);
}

bool path_up(char *path)
{
    char *slash = strrchr(path, '/');
    if (!slash || !path[1]) {
        return false;
    }
    slash[slash == path] = '\0';
    return true;
}

const char *path_within(const char *path, const char *folder)
{
    size_t size = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    bool inside = *folder && strncmp(path, folder, size) == 0 && (!path[size] || path[size] == '/');
    return inside ? path + size + (path[size] == '/') : NULL;
}

bool path_starts_with_any(const char *path, const char *words)
{
    size_t size = strcspn(path, "/");
    for (; *words; words += strspn(words, " ")) {
        size_t word = strcspn(words, " ");
        if (word == size && strncasecmp(words, path, size) == 0) {
            return true;
        }
        words += word;
    }
    return false;
}

// Replaces `name` by the folder's first entry that it may mean.
static bool find_alike(const char *folder, char name[NAME_MAX + 1])
{
    char accented[2 * NAME_MAX + 1], *end = accented, best[NAME_MAX + 1] = "";
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (*at >= 0x80) {
            *end++ = (char)(0xc0 | *at >> 6);
        }
        *end++ = (char)(*at >= 0x80 ? *at & 0xbf : *at);
    }
    *end = '\0';
    DIR *listing = opendir(folder);
    if (!listing) {
        return false;
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if ((strcasecmp(entry->d_name, name) == 0 || strcasecmp(entry->d_name, accented) == 0) &&
            (!*best || strcmp(entry->d_name, best) < 0)) {
            snprintf(best, sizeof best, "%s", entry->d_name);
        }
    }
    closedir(listing);
    memcpy(name, best, sizeof best);
    return *name;
}

bool path_walk(char *path, const char *place)
{
    for (size_t size; *(place += strspn(place, "/")); place += size) {
        size = strcspn(place, "/");
        char name[NAME_MAX + 1], exact[PATH_MAX];
        snprintf(name, sizeof name, "%.*s", (int)size, place);
        if (size > NAME_MAX || !path_join(exact, path, name) ||
            (access(exact, F_OK) != 0 && !find_alike(path, name)) || !path_join(path, path, name)) {
            return false;
        }
    }
    return true;
}

bool path_is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}
