#include "importer/sandbox.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "importer/formats/assimp/library.h"
#include "importer/process/confine.h"
#include "importer/process/module.h"
#include "importer/process/new_calls.h"

// Closes `file`.
static void allow(int ruleset, int file, uint64_t rights)
{
    if (file >= 0) {
        struct landlock_path_rule rule = {.rights = rights, .file = file};
        syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_PATH_RULE, &rule, 0);
        close(file);
    }
}

static void restrict_files(const char *libraries, const char *bundled, int cache_folder)
{
    // How many rights to files each version of Landlock knows. What no rule grants is denied.
    static const int known[] = {0, 13, 14, 15, 15, 16};
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_GET_VERSION);
    if (version < 1) {
        return;
    }
    uint64_t all = (1u << known[MIN((size_t)version, COUNT_OF(known) - 1)]) - 1;
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, &all, sizeof all, 0);
    if (ruleset < 0) {
        return;
    }
    allow(ruleset, open(libraries, O_PATH), LANDLOCK_READ_FILE);
    for (int module = 0; module < MODULE_COUNT && module_path(module); module++) {
        allow(ruleset, open(module_path(module), O_PATH), LANDLOCK_READ_FILE);
    }
    if (bundled) {
        allow(ruleset, open(bundled, O_PATH), LANDLOCK_READ_FILE);
    } else {
        static const char *const linked[] = {MODULE_LIBRARY_FOLDERS};
        for (size_t i = 0; i < COUNT_OF(linked); i++) {
            allow(ruleset, open(linked[i], O_PATH), LANDLOCK_READ_FILE);
        }
    }
    allow(ruleset, open("/etc/ld.so.cache", O_PATH), LANDLOCK_READ_FILE);
    allow(ruleset, open("/dev/null", O_PATH), LANDLOCK_WRITE_FILE);
    // Not reading, since the entries may be other clients' models.
    allow(ruleset, dup(cache_folder),
          LANDLOCK_MAKE_FILE | LANDLOCK_WRITE_FILE | LANDLOCK_REMOVE_FILE);
    syscall(SYS_landlock_restrict_self, ruleset, 0);
    close(ruleset);
}

#if defined(__x86_64__) || defined(__aarch64__)
// clang-format off
static const unsigned calls[] = {
    SYS_brk, SYS_mmap, SYS_mremap, SYS_munmap, SYS_mprotect, SYS_madvise, SYS_futex, SYS_sysinfo,
    SYS_openat, SYS_close, SYS_dup3, SYS_read, SYS_pread64, SYS_write, SYS_pwrite64, SYS_writev,
    SYS_lseek, SYS_fstat, SYS_newfstatat, SYS_getdents64, SYS_flock, SYS_renameat, SYS_unlinkat,
    SYS_clock_gettime, SYS_gettimeofday, SYS_clock_nanosleep, SYS_nanosleep, SYS_setitimer,
    SYS_getrandom, SYS_getpid, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_restart_syscall,
    SYS_exit_group,
#ifdef __x86_64__
    SYS_open, SYS_stat, SYS_dup2, SYS_rename, SYS_unlink, SYS_alarm, SYS_time,
#define ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#endif
};
// clang-format on

// Other calls fail, and do not kill, so a library that merely tries one carries on.
static void restrict_calls(void)
{
    enum { COUNT = COUNT_OF(calls), HEAD = 3 };
    struct sock_filter filter[HEAD + COUNT + 2] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ARCHITECTURE, 0, COUNT + 1),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        [HEAD + COUNT] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    for (size_t i = 0; i < COUNT; i++) {
        filter[HEAD + i] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], COUNT - i, 0);
    }
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
          &(struct sock_fprog){.len = COUNT_OF(filter), .filter = filter});
}
#else
static void restrict_calls(void)
{
}
#endif

// The C library's folder also holds the converters that iconv loads when it first needs them.
static void find_libraries(char folder[PATH_MAX])
{
    Dl_info library;
    char path[PATH_MAX];
    bool found =
        dladdr(dlsym(RTLD_NEXT, "iconv_open"), &library) && realpath(library.dli_fname, path);
    snprintf(folder, PATH_MAX, "%s", found ? dirname(path) : "/usr/lib");
}

void sandbox_enter(int cache_folder)
{
    if (SANITIZED) { // Its leak check traces the process, and its reports go to files.
        return;
    }
    char libraries[PATH_MAX];
    find_libraries(libraries);
    const char *bundled = module_bundled_libraries(); // While the program can still find itself.
    if (!bundled && !assimp_library_lies_in(libraries)) {
        assimp_library_load(&(struct error){0}); // A file that needs it reports any failure.
    }
    for (char **variable = environ; *variable; variable++) {
        explicit_bzero(*variable, strlen(*variable));
    }
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) {
        restrict_files(libraries, bundled, cache_folder);
        restrict_calls();
    }
}
