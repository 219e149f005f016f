#include "daemon/assets/importer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/model/bundle.h"
#include "common/model/model.h"
#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/machine.h"

struct run {
    int input, output, messages[2];
    const char *hash;
    pid_t child;
    char message[600];
};

static bool start(const struct importer *importer, struct run *run)
{
    char memory[16], seconds[16];
    snprintf(memory, sizeof memory, "%d", importer->memory_mb);
    snprintf(seconds, sizeof seconds, "%d", (int)importer->seconds + 1);
    const char *arguments[] = {importer->program,
                               "--hash",
                               run->hash,
                               "--memory-mb",
                               memory,
                               "--seconds",
                               seconds,
                               importer->cache_dir ? "--cache" : NULL,
                               importer->cache_dir,
                               NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, run->input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, run->output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, run->messages[1], STDERR_FILENO);
    // In a group of its own, Ctrl-C reaches only the server, which finishes the work it accepted.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    int failure = posix_spawn(&run->child, importer->program, &actions, &attributes,
                              (char *const *)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(run->messages[1]);
    run->messages[1] = -1;
    errno = failure;
    return failure == 0;
}

// Collects the child's message until it exits. False if it had to be stopped.
static bool listen_to(struct run *run, double deadline, const atomic_bool *abandoned)
{
    size_t used = 0;
    while (!atomic_load(abandoned) && clock_now() < deadline) {
        if (poll(&(struct pollfd){.fd = run->messages[0], .events = POLLIN}, 1, 100) <= 0) {
            continue;
        }
        char piece[512];
        ssize_t count = read(run->messages[0], piece, sizeof piece);
        if (count == 0) {
            run->message[strcspn(run->message, "\n")] = '\0';
            return true;
        }
        size_t kept = MIN((size_t)MAX(count, 0), sizeof run->message - 1 - used);
        memcpy(run->message + used, piece, kept);
        used += kept;
    }
    kill(run->child, SIGKILL);
    return false;
}

static bool map_model(int fd, struct bytes *model, struct error *err)
{
    struct stat status;
    void *data = fstat(fd, &status) == 0 ? mmap(NULL, (size_t)status.st_size, PROT_READ,
                                                MAP_PRIVATE | MAP_POPULATE, fd, 0)
                                         : MAP_FAILED;
    if (data == MAP_FAILED && errno == ENOMEM) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED, "the server is out of memory%s",
                          machine_limit_note().text);
    }
    if (data == MAP_FAILED) {
        return error_fail(err, ERROR_BAD_MODEL, "the importer gave no model");
    }
    struct bytes mapped = {data, (size_t)status.st_size};
    if (!model_check(mapped, err)) {
        importer_release(mapped);
        return false;
    }
    *model = mapped;
    return true;
}

static enum error_code code_of(const char *message)
{
    static const char *const limits[] = {IMPORTER_OUT_OF_MEMORY, IMPORTER_OVERDUE,
                                         IMPORTER_TOO_LARGE};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        if (strncmp(message, limits[i], strlen(limits[i])) == 0) {
            return ERROR_LIMIT_EXCEEDED;
        }
    }
    return ERROR_BAD_MODEL;
}

static bool finish(const struct importer *importer, struct run *run, const atomic_bool *abandoned,
                   struct error *err)
{
    bool in_time = listen_to(run, clock_now() + importer->seconds, abandoned);
    int status = 0;
    while (waitpid(run->child, &status, 0) < 0 && errno == EINTR) {
    }
    if (!in_time) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED,
                          "importing this model took more than %g s (--import-s)",
                          importer->seconds);
    }
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
        return error_fail(
            err, ERROR_BAD_MODEL,
            "the importer died of signal %d, as it does when the machine or its control group runs "
            "out of memory before --import-mb (%d) is reached, or at ulimit -t",
            SIGKILL, importer->memory_mb);
    }
    if (WIFSIGNALED(status)) {
        return error_fail(err, ERROR_BAD_MODEL,
                          "the importer died of signal %d; the file may be damaged, or need more "
                          "than %d MB (--import-mb)",
                          WTERMSIG(status), importer->memory_mb);
    }
    return WEXITSTATUS(status) == 0 || error_fail(err, code_of(run->message), "%s", run->message);
}

bool importer_run(const struct importer *importer, struct bytes bundle, const char *hash,
                  const atomic_bool *abandoned, struct bytes *model, struct error *err)
{
    if (!importer->program) {
        return error_fail(err, ERROR_INTERNAL,
                          "lenscast-import is not installed beside the server");
    }
    if (bundle.size > machine_file_size()) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED,
                          "the model's files take %.1f MB together, which is beyond the limit on "
                          "file size (ulimit -f)",
                          (double)bundle.size / (1 << 20));
    }
    struct run run = {.hash = hash,
                      .input = memfd_create("bundle", MFD_CLOEXEC),
                      .output = memfd_create("model", MFD_CLOEXEC),
                      .messages = {-1, -1}};
    bool ok = run.input >= 0 && run.output >= 0 && file_write_at(run.input, 0, bundle) &&
              pipe2(run.messages, O_CLOEXEC) == 0 && start(importer, &run);
    if (!ok) {
        error_set(err, ERROR_INTERNAL, "cannot start the importer: %s", strerror(errno));
    }
    ok = ok && finish(importer, &run, abandoned, err) && map_model(run.output, model, err);
    const int descriptors[] = {run.input, run.output, run.messages[0], run.messages[1]};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++) {
        if (descriptors[i] >= 0) {
            close(descriptors[i]);
        }
    }
    return ok;
}

void importer_release(struct bytes model)
{
    if (model.data) {
        munmap((void *)model.data, model.size);
    }
}
