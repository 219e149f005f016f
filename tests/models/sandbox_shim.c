// Loaded into the importer, this tries what a reader that had been taken over would: once at the
// start, and again when the model is delivered. It prints what succeeded. $SHIM_LACKS hides
// "landlock" or "seccomp", as an older kernel would.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

static char folder[2048], lacks[32];
static pid_t bystander;

static bool opens(const char *name, int flags)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return close(open(path, flags, 0600)) == 0;
}

static bool runs_a_program(void)
{
    pid_t child;
    int status = 1;
    if (posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, NULL) == 0) {
        waitpid(child, &status, 0);
    }
    return status == 0;
}

// Being let near the process is enough: nothing is mapped at that address.
static bool reads_memory(void)
{
    char byte;
    return process_vm_readv(bystander, &(struct iovec){&byte, 1}, 1, &(struct iovec){NULL, 1}, 1,
                            0) < 0 &&
           errno == EFAULT;
}

static void try_all(void)
{
    const struct {
        const char *name;
        bool succeeded;
    } attempts[] = {
        {"read", opens("private", O_RDONLY)},
        {"write", opens("private", O_WRONLY)},
        {"create", opens(".", O_WRONLY | O_TMPFILE)},
        {"list", opens(".", O_RDONLY)},
        {"entries", opens("cache/other", O_RDONLY)},
        {"network", close(socket(AF_INET, SOCK_STREAM, 0)) == 0},
        {"local", close(socket(AF_UNIX, SOCK_STREAM, 0)) == 0},
        {"program", runs_a_program()},
        {"signal", kill(bystander, 0) == 0},
        {"memory", reads_memory()},
        {"environment", getenv("SHIM_FOLDER") != NULL},
    };
    for (size_t i = 0; i < sizeof attempts / sizeof *attempts; i++) {
        fprintf(stderr, "%s ", attempts[i].succeeded ? attempts[i].name : "");
    }
    fputs("\n", stderr);
}

__attribute__((constructor)) static void begin(void)
{
    snprintf(folder, sizeof folder, "%s", getenv("SHIM_FOLDER"));
    snprintf(lacks, sizeof lacks, "%s", getenv("SHIM_LACKS"));
    bystander = getppid();
    try_all();
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ssize_t write(int file, const void *data, size_t size)
{
    static bool tried;
    if (file == STDOUT_FILENO && !tried) {
        tried = true;
        try_all();
    }
    return syscall(SYS_write, file, data, size);
}

long syscall(long number, ...)
{
    if (number == SYS_landlock_create_ruleset && strstr(lacks, "landlock")) {
        errno = ENOSYS;
        return -1;
    }
    long words[5];
    va_list rest;
    va_start(rest, number);
    for (int i = 0; i < 5; i++) {
        words[i] = va_arg(rest, long); // NOLINT(clang-analyzer-valist.Uninitialized)
    }
    va_end(rest);
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4]);
}

int prctl(int option, ...)
{
    if (option == PR_SET_SECCOMP && strstr(lacks, "seccomp")) {
        errno = EINVAL;
        return -1;
    }
    va_list rest;
    va_start(rest, option);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized)
    long first = va_arg(rest, long), second = va_arg(rest, long);
    va_end(rest);
    return (int)syscall(SYS_prctl, option, first, second, 0L, 0L);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
