#include "daemon/unrealcv/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/unrealcv/image.h"

static unsigned long first_free_number(const char *path)
{
    unsigned long next = 0;
    DIR *listing = opendir(path);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (strspn(entry->d_name, "0123456789") == 8) {
            next = MAX(next, strtoul(entry->d_name, NULL, 10) + 1);
        }
    }
    if (listing) {
        closedir(listing);
    }
    return next;
}

bool ucv_folder_open(struct ucv_folder *folder, const char *path, struct error *err)
{
    bool exists = mkdir(path, 0777) == 0 || errno == EEXIST;
    int fd = exists ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    char *real = fd >= 0 && access(path, W_OK) == 0 ? realpath(path, NULL) : NULL;
    if (!real) {
        error_set(err, ERROR_INVALID_ARGUMENT, "cannot use --unrealcv-dir '%s': %s", path,
                  strerror(errno));
        if (fd >= 0) {
            close(fd);
        }
        return false;
    }
    *folder = (struct ucv_folder){.path = real,
                                  .given = memory_copy_text(path),
                                  .fd = fd,
                                  .next_number = first_free_number(real)};
    return true;
}

void ucv_folder_close(struct ucv_folder *folder)
{
    if (folder->path) {
        close(folder->fd);
        free(folder->path);
        free(folder->given);
    }
}

// What follows `root` in an absolute `name`, or else all of it.
static const char *below(const char *root, const char *name)
{
    size_t size = strlen(root);
    while (size > 0 && root[size - 1] == '/') {
        size--;
    }
    bool inside = root[0] == '/' && strncmp(name, root, size) == 0 && name[size] == '/';
    return inside ? name + size + strspn(name + size, "/") : name;
}

char *ucv_folder_place(const struct ucv_folder *folder, const char *name, struct error *err)
{
    if (!folder->path) {
        error_set(err, ERROR_FORBIDDEN,
                  "This server writes no files: ask for png, bmp or npy, or start it with "
                  "--unrealcv-dir DIR");
        return NULL;
    }
    char *place = memory_copy_text(below(folder->given, below(folder->path, name)));
    for (char *at = place; (at = strchr(at, '\\'));) {
        *at = '/';
    }
    bool has_drive = place[0] && strncmp(place + 1, ":/", 2) == 0;
    if (place[0] == '/' || has_drive || strncmp(place, "../", 3) == 0 || strstr(place, "/../")) {
        error_set(err, ERROR_FORBIDDEN,
                  "A file must be inside --unrealcv-dir, with no '..' in its name: %s", name);
        free(place);
        return NULL;
    }
    return place;
}

static bool is_link(int parent, const char *name)
{
    struct stat status;
    return fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode);
}

// An empty file holds nothing to lose.
static bool is_free_or_own(int parent, const char *name)
{
    int fd = openat(parent, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) {
        return errno != EACCES && errno != ENXIO; // Writing reports any other fault, and a folder.
    }
    struct stat status;
    uint8_t head[UCV_IMAGE_HEAD] = {0};
    bool known = fstat(fd, &status) == 0;
    bool own = known && S_ISREG(status.st_mode) && read(fd, head, sizeof head) >= 0 &&
               (status.st_size == 0 || ucv_image_is_own(head, (size_t)status.st_size));
    close(fd);
    return own || (known && S_ISDIR(status.st_mode));
}

// These two return 0, or the errno.
static int write_file(int parent, const char *name, struct bytes contents)
{
    if (!is_free_or_own(parent, name)) {
        return EEXIST;
    }
    char draft[32];
    snprintf(draft, sizeof draft, ".lenscast-%08x%08x", randombytes_random(), randombytes_random());
    int fd = openat(parent, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), failure = 0;
    if (fd < 0) {
        return errno;
    }
    for (size_t done = 0; done < contents.size && !failure;) {
        ssize_t count = write(fd, contents.data + done, contents.size - done);
        failure = count < 0 && errno != EINTR ? errno : 0;
        done += (size_t)MAX(count, 0);
    }
    failure = close(fd) != 0 && !failure ? errno : failure;
    failure = !failure && renameat(parent, draft, parent, name) != 0 ? errno : failure;
    if (failure) {
        unlinkat(parent, draft, 0);
    }
    return failure;
}

static int enter(int *parent, const char *name)
{
    bool exists = mkdirat(*parent, name, 0777) == 0 || errno == EEXIST;
    int child =
        exists ? openat(*parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (child < 0) {
        return errno;
    }
    close(*parent);
    *parent = child;
    return 0;
}

// A link that appears after it was looked for is still not followed: O_NOFOLLOW refuses it as a
// folder, and renaming replaces it as a file.
bool ucv_folder_write(const struct ucv_folder *folder, const char *place, struct bytes contents,
                      struct error *err)
{
    char *copy = memory_copy_text(place), *rest = copy, reason[128];
    int parent = fcntl(folder->fd, F_DUPFD_CLOEXEC, 0), failure = parent < 0 ? errno : 0;
    while (rest && !failure) {
        const char *name = strsep(&rest, "/");
        if (is_link(parent, name)) {
            failure = ELOOP;
        } else if (name[0]) {
            failure = rest ? enter(&parent, name) : write_file(parent, name, contents);
        }
    }
    if (parent >= 0) {
        close(parent);
    }
    free(copy);
    return !failure ||
           error_fail(err, ERROR_FORBIDDEN, "Cannot write %.500s: %s", place,
                      failure == ELOOP    ? "symbolic links are not followed"
                      : failure == EEXIST ? "a file is there that this server did not make"
                                          : strerror_r(failure, reason, sizeof reason));
}
