#include "importer/process/confine.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/model/bundle.h"
#include "core/base/memory.h"
#include "importer/process/new_calls.h"

#if SANITIZED
const char *__lsan_default_suppressions(void);
const char *__lsan_default_options(void);

// assimp leaks what it had parsed when it meets damage.
const char *__lsan_default_suppressions(void)
{
    return "leak:libassimp";
}

const char *__lsan_default_options(void)
{
    return "print_suppressions=0";
}
#endif

static char overdue[128], overworked[128],
    exhausted[192] = IMPORTER_OUT_OF_MEMORY "the machine has none left\n";
static int real_stdout = STDOUT_FILENO, real_stderr = STDERR_FILENO;

static _Noreturn void end_with(const char *line)
{
    ssize_t written = write(real_stderr, line, strlen(line));
    (void)written;
    _exit(EXIT_FAILURE);
}

void confine_out_of_memory(void)
{
    end_with(exhausted);
}

void confine_need_room(size_t bytes)
{
    void *room = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) {
        confine_out_of_memory();
    }
    munmap(room, bytes);
}

static void give_up(int number)
{
    if (number == SIGALRM || number == SIGXCPU) {
        end_with(number == SIGALRM ? overdue : overworked);
    }
    confine_need_room(1 << 20); // A stack that cannot grow looks like any other crash.
    end_with("the model is damaged or too large: its reader crashed\n");
}

static void give_up_on(int number)
{
    struct sigaction action = {.sa_handler = give_up, .sa_flags = SA_ONSTACK};
    sigaction(number, &action, NULL);
}

static rlim_t current_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

// Never raises a limit that was inherited.
static void lower_limit(int resource, rlim_t value)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0) {
        limit.rlim_cur = MIN(limit.rlim_cur, value);
        limit.rlim_max = MIN(limit.rlim_max, value + 1);
        setrlimit(resource, &limit);
    }
}

static void limit_time(unsigned seconds)
{
    static const char line[] = IMPORTER_OVERDUE " than its limit of %u s (%s)\n";
    rlim_t inherited = current_limit(RLIMIT_CPU);
    snprintf(overdue, sizeof overdue, line, seconds, "--import-s");
    snprintf(overworked, sizeof overworked, line, (unsigned)MIN(inherited, seconds),
             inherited < seconds ? "ulimit -t" : "--import-s");
    give_up_on(SIGALRM);
    give_up_on(SIGXCPU);
    alarm(seconds);
    lower_limit(RLIMIT_CPU, seconds);
}

static void limit_memory(rlim_t bytes)
{
    rlim_t addresses = current_limit(RLIMIT_AS), data = current_limit(RLIMIT_DATA);
    rlim_t lowest = MIN(bytes, MIN(addresses, data));
    snprintf(exhausted, sizeof exhausted,
             IMPORTER_OUT_OF_MEMORY
             "importing this model needs more than %llu MB (%s), unless it is damaged\n",
             (unsigned long long)lowest >> 20,
             lowest == bytes       ? "--import-mb"
             : lowest == addresses ? "ulimit -v"
                                   : "ulimit -d");
    lower_limit(RLIMIT_AS, bytes);
    // If the machine or the control group runs out first, the kernel ends this and not the server.
    int score = open("/proc/self/oom_score_adj", O_WRONLY);
    if (score >= 0) {
        dprintf(score, "1000");
        close(score);
    }
}

void confine_process(unsigned memory_mb, unsigned seconds)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGXFSZ, SIG_IGN); // So that it is a failed write, like a full disk.
    signal(SIGPIPE, SIG_IGN);
    limit_time(seconds);
    lower_limit(RLIMIT_CORE, 0);
    if (SANITIZED) {
        return;
    }

    // Whatever started the server may have left its own files open.
    syscall(SYS_close_range, STDERR_FILENO + 1, ~0u, 0);
    real_stdout = dup(STDOUT_FILENO);
    real_stderr = dup(STDERR_FILENO);

    // A stack of its own, since endless nesting is one way to crash a reader.
    static char stack[64 << 10];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    for (size_t i = 0; i < COUNT_OF(crashes); i++) {
        give_up_on(crashes[i]);
    }
    limit_memory((rlim_t)memory_mb << 20);
}

void confine_mute(bool muted)
{
    int sink = real_stderr != STDERR_FILENO ? open("/dev/null", O_WRONLY) : -1;
    if (sink >= 0) {
        fflush(stdout);
        dup2(muted ? sink : real_stdout, STDOUT_FILENO);
        dup2(muted ? sink : real_stderr, STDERR_FILENO);
        close(sink);
    }
}
