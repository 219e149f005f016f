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
#include "proto/limits.h"

struct run {
    int input, output, messages[2];
    const char *hash; // NULL to list references.
    size_t input_size;
    pid_t child;
    char message[600];
};

static bool put_input(void *context, struct bytes piece)
{
    struct run *run = context;
    run->input_size += piece.size;
    return file_write_at(run->input, run->input_size - piece.size, piece);
}

static bool start(const struct importer *importer, struct run *run)
{
    char memory[16], seconds[16];
    snprintf(memory, sizeof memory, "%d", importer->memory_mb);
    snprintf(seconds, sizeof seconds, "%d", (int)importer->seconds + 1);
    const char *arguments[10] = {
        importer->program, "--memory-mb", memory,
        "--seconds",       seconds,       run->hash ? "--hash" : "--references",
        run->hash};
    if (run->hash && importer->cache_dir) {
        arguments[7] = "--cache";
        arguments[8] = importer->cache_dir;
    }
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

static bool map_output(int fd, struct bytes *output, struct error *err)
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
    *output = (struct bytes){data, (size_t)status.st_size};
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

static bool execute(const struct importer *importer, struct bundle bundle, const char *hash,
                    const atomic_bool *abandoned, struct bytes *output, struct error *err)
{
    if (!importer->program) {
        return error_fail(err, ERROR_INTERNAL,
                          "lenscast-import is not installed beside the server");
    }
    if (bundle_size(bundle) > machine_file_size()) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED,
                          "the model's files take %.1f MB together, which is beyond the limit on "
                          "file size (ulimit -f)",
                          (double)bundle_size(bundle) / (1 << 20));
    }
    struct run run = {.hash = hash,
                      .input = memfd_create("bundle", MFD_CLOEXEC),
                      .output = memfd_create("model", MFD_CLOEXEC),
                      .messages = {-1, -1}};
    bool ok = run.input >= 0 && run.output >= 0 && bundle_write(bundle, put_input, &run) &&
              pipe2(run.messages, O_CLOEXEC) == 0 && start(importer, &run);
    if (!ok) {
        error_set(err, ERROR_INTERNAL, "cannot start the importer: %s", strerror(errno));
    }
    ok = ok && finish(importer, &run, abandoned, err) && map_output(run.output, output, err);
    const int descriptors[] = {run.input, run.output, run.messages[0], run.messages[1]};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++) {
        if (descriptors[i] >= 0) {
            close(descriptors[i]);
        }
    }
    return ok;
}

bool importer_run(const struct importer *importer, struct bundle bundle, const char *hash,
                  const atomic_bool *abandoned, struct bytes *model, struct error *err)
{
    return execute(importer, bundle, hash, abandoned, model, err) && model_check(*model, err);
}

bool importer_list(const struct importer *importer, struct bundle bundle,
                   const atomic_bool *abandoned, struct bytes *json, struct error *err)
{
    return execute(importer, bundle, NULL, abandoned, json, err) &&
           (json->size <= LIMIT_REFERENCES_BYTES ||
            error_fail(err, ERROR_BAD_MODEL, "the importer's answer is too long"));
}

void importer_release(struct bytes output)
{
    if (output.data) {
        munmap((void *)output.data, output.size);
    }
}
